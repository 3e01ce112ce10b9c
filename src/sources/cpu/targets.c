#include "sources/cpu/targets.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <stdlib.h>

static int add_tid(struct mtp_tids *tids, pid_t tid)
{
    pid_t *ids = mtp_grow(tids->ids, tids->count, sizeof *ids);
    if (!ids)
        return -ENOMEM;
    tids->ids = ids;
    ids[tids->count++] = tid;
    return 0;
}

static int add_named_tid(const char *name, void *tids)
{
    uint64_t tid;
    return mtp_parse_u64(name, &tid) ? add_tid(tids, (pid_t)tid) : 0;
}

static int compare_tids(const void *a, const void *b)
{
    return (*(const pid_t *)a > *(const pid_t *)b) - (*(const pid_t *)a < *(const pid_t *)b);
}

static void drop_repeats(struct mtp_tids *tids)
{
    size_t kept = 0;
    if (tids->count > 1)
        qsort(tids->ids, tids->count, sizeof *tids->ids, compare_tids);
    for (size_t i = 0; i < tids->count; i++)
        if (kept == 0 || tids->ids[kept - 1] != tids->ids[i])
            tids->ids[kept++] = tids->ids[i];
    tids->count = kept;
}

int mtp_list_targets(const struct mtp_request *request, struct mtp_tids *tids, struct mtp_error *err)
{
    int rc = 0;
    *tids = (struct mtp_tids){0};
    if (request->target == MTP_TARGET_SYSTEM)
        return add_tid(tids, -1) ? mtp_fail_memory(err) : 0;
    if (request->target == MTP_TARGET_SELF)
        rc = mtp_list_dir(add_named_tid, tids, "/proc/self/task");
    for (size_t i = 0; rc == 0 && request->target != MTP_TARGET_SELF && i < request->id_count; i++) {
        if (request->target != MTP_TARGET_PROCESSES)
            rc = add_tid(tids, request->ids[i]);
        else if ((rc = mtp_list_dir(add_named_tid, tids, "/proc/%d/task", (int)request->ids[i])) == -ENOENT)
            return mtp_fail(err, MTP_E_INVALID, "there is no process %d, or it is hidden from this user",
                            (int)request->ids[i]);
    }
    drop_repeats(tids);
    return rc ? mtp_fail_errno(err, rc, "cannot list the threads to count") : 0;
}

bool mtp_tids_include(const struct mtp_tids *all, const struct mtp_tids *some)
{
    for (size_t i = 0; i < some->count; i++)
        if (!bsearch(&some->ids[i], all->ids, all->count, sizeof *all->ids, compare_tids))
            return false;
    return true;
}
