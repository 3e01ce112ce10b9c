#include "cli/devfreq.h"

#include "os/file.h"
#include "os/setting.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define DEVFREQ "/sys/class/devfreq"

static int free_one(const char *name, void *user)
{
    char path[PATH_MAX];
    char governor[64];
    snprintf(path, sizeof path, DEVFREQ "/%s/governor", name);
    int rc = mtp_read_text(governor, sizeof governor, "%s", path);
    if (rc == 0 && !strcmp(governor, "mem_latency"))
        rc = mtp_setting_change(path, "performance");
    if (rc == 0 || rc == -ENOENT)
        return 0;
    mtp_fail_errno(user, rc, "--use-devfreq-counters cannot change %s", path);
    return 1;
}

int devfreq_free_counters(struct mtp_error *err)
{
    int rc = mtp_list_dir(free_one, err, DEVFREQ);
    if (rc == 0 || rc == -ENOENT)
        return 0;
    if (rc < 0)
        mtp_fail_errno(err, rc, "--use-devfreq-counters cannot list " DEVFREQ);
    return err->code == MTP_E_DENIED ? mtp_suggest(err, "run as root") : err->code;
}
