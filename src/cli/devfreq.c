#include "cli/devfreq.h"

#include "os/file.h"
#include "os/setting.h"
#include "output/terminal.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define DEVFREQ "/sys/class/devfreq"
#define QUALCOMM_PMU_LIBRARY "/sys/devices/system/cpu/pmu_lib"

static int is_mem_latency(const char *name, void *user)
{
    char governor[64];
    (void)user;
    return !mtp_read_text(governor, sizeof governor, DEVFREQ "/%s/governor", name) &&
           !strcmp(governor, "mem_latency");
}

bool devfreq_holds_counters(void)
{
    return mtp_list_dir(is_mem_latency, NULL, DEVFREQ) > 0;
}

struct freeing {
    struct mtp_error *err;
    size_t count;
};

static int free_one(const char *name, void *user)
{
    struct freeing *freeing = user;
    char path[PATH_MAX];
    char governor[64];
    snprintf(path, sizeof path, DEVFREQ "/%s/governor", name);
    int rc = mtp_read_text(governor, sizeof governor, "%s", path);
    if (rc == 0 && !strcmp(governor, "mem_latency")) {
        rc = mtp_setting_change(path, "performance");
        freeing->count++;
    }
    if (rc == 0 || rc == -ENOENT)
        return 0;
    mtp_fail_errno(freeing->err, rc, "--use-devfreq-counters cannot change %s", path);
    return 1;
}

int devfreq_free_counters(struct mtp_error *err)
{
    struct freeing freeing = {err};
    int rc = mtp_list_dir(free_one, &freeing, DEVFREQ);
    if (rc < 0 && rc != -ENOENT)
        mtp_fail_errno(err, rc, "--use-devfreq-counters cannot list " DEVFREQ);
    if (rc != 0 && rc != -ENOENT)
        return err->code == MTP_E_DENIED ? mtp_suggest(err, "run as root") : err->code;
    if (freeing.count == 0)
        complain(0, "--use-devfreq-counters found no mem_latency governor, so it frees no counter%s",
                 mtp_exists(QUALCOMM_PMU_LIBRARY) ? "; here Qualcomm's pmu_lib holds them, and is left alone"
                                                  : "");
    return 0;
}
