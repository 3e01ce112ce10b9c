#include "cli/app_processes.h"

#include "os/child.h"
#include "os/file.h"
#include "os/text.h"
#include "output/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* AOSP's android_filesystem_config.h. Isolated processes have ids past these. */
enum {
    UIDS_OF_A_USER = 100000,
    FIRST_APP_ID = 10000,
    LAST_APP_ID = 19999,
};

struct candidates {
    const char *package;
    struct process {
        char pid[12], name[100];
        unsigned user;
        bool has_app_id;
    } items[100];
    size_t count;
};

/* An app's processes are named PACKAGE or PACKAGE:SUFFIX. */
static int add_if_named(const char *pid, void *user)
{
    struct candidates *candidates = user;
    char name[512] = "";
    int fd = strspn(pid, "0123456789") ? mtp_open(O_RDONLY, "/proc/%s/cmdline", pid) : -1;
    if (fd < 0)
        return 0;
    mtp_read(fd, name, sizeof name - 1);
    close(fd);
    size_t length = strcspn(name, ":");
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%s", pid);
    struct stat status;
    if (length != strlen(candidates->package) || strncmp(name, candidates->package, length) != 0 ||
        stat(folder, &status))
        return 0;
    if (candidates->count == MTP_COUNT(candidates->items))
        return -E2BIG;
    struct process *process = &candidates->items[candidates->count++];
    mtp_copy(process->pid, sizeof process->pid, pid);
    mtp_copy(process->name, sizeof process->name, name);
    unsigned id = status.st_uid % UIDS_OF_A_USER;
    process->user = status.st_uid / UIDS_OF_A_USER;
    process->has_app_id = id >= FIRST_APP_ID && id <= LAST_APP_ID;
    return 0;
}

static bool runs_for(const struct candidates *candidates, uint64_t user)
{
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i].has_app_id && candidates->items[i].user == user)
            return true;
    return false;
}

/* Of several, the one in front of the screen. */
static unsigned choose_user(const struct candidates *candidates)
{
    unsigned lowest = UINT_MAX, highest = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        if (candidates->items[i].has_app_id) {
            lowest = MTP_MIN(lowest, candidates->items[i].user);
            highest = MTP_MAX(highest, candidates->items[i].user);
        }
    }
    if (lowest >= highest)
        return highest;
    char said[32];
    uint64_t current;
    bool is_known = mtp_child_output((char *[]){"am", "get-current-user", NULL}, said, sizeof said) == 0 &&
                    mtp_parse_u64(said, &current);
    unsigned user = is_known && runs_for(candidates, current) ? (unsigned)current : lowest;
    complain(0, "%s runs for several users or profiles; measuring that of user %u", candidates->package,
             user);
    return user;
}

int app_find_processes(const char *package, bool through_run_as, struct app_processes *found,
                       struct mtp_error *err)
{
    struct candidates candidates = {.package = package};
    int rc = mtp_list_dir(add_if_named, &candidates, "/proc");
    if (rc)
        return mtp_fail_errno(err, rc, "cannot list the processes of %s", package);
    *found = (struct app_processes){.user = through_run_as ? choose_user(&candidates) : 0};
    for (const struct process *each = candidates.items; each < candidates.items + candidates.count; each++) {
        if (!through_run_as || (each->user == found->user && each->has_app_id))
            mtp_append(found->pids, sizeof found->pids, "%s%s", found->pids[0] ? "," : "", each->pid);
        else if (each->user == found->user)
            mtp_append(found->left_out, sizeof found->left_out, "%s%s", found->left_out[0] ? ", " : "",
                       each->name);
    }
    return 0;
}
