#include "sources/cpu/tally.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/cpu/access.h"
#include "sources/cpu/targets.h"

#include <errno.h>
#include <stdlib.h>

enum {
    ATTACH_ATTEMPTS = 8
};

bool mtp_tally_add_lane(struct mtp_tally *tally, const struct mtp_lane *lane)
{
    struct mtp_lane *lanes = mtp_grow(tally->lanes, tally->lane_count, sizeof *lanes);
    if (!lanes)
        return false;
    tally->lanes = lanes;
    lanes[tally->lane_count++] = *lane;
    return true;
}

int mtp_cell_open(struct mtp_cell *cell, const struct mtp_lane *lane, pid_t tid)
{
    const struct mtp_group_plan *plan = &lane->plans[cell->cluster];
    int rc = mtp_group_open(&cell->group, plan->events, plan->count, tid, cell->cpu, lane->flags);
    cell->no_pmu = rc == -ENOENT;
    return rc;
}

static int open_track(const struct mtp_tally *tally, const struct mtp_lane *lane, pid_t tid,
                      struct mtp_track *track)
{
    size_t opened = 0;
    int refusal = -ENODEV;
    if (!(track->cells = calloc(mtp_cpuset_count(&lane->cpus), sizeof *track->cells)))
        return -ENOMEM;
    MTP_EACH_CPU (cpu, &lane->cpus) {
        struct mtp_cell *cell = &track->cells[track->cell_count++];
        cell->cpu = cpu;
        cell->first_leader = -1;
        cell->cluster = mtp_cluster_index(tally->topology, cpu);
        cell->member_count = lane->plans[cell->cluster].count;
        if (!(cell->members = calloc(cell->member_count, sizeof *cell->members)))
            return -ENOMEM;
        int rc = mtp_cell_open(cell, lane, tid);
        if (rc && !mtp_is_cpu_refusal(rc))
            return rc;
        opened += rc == 0;
        refusal = cell->no_pmu ? rc : refusal;
    }
    track->everywhere = opened == mtp_cpuset_count(&tally->topology->present);
    return opened ? 0 : refusal;
}

static int open_clock(struct mtp_task_clock *clock, pid_t tid, int cpu, unsigned flags)
{
    const struct mtp_cpu_event event = {PERF_TYPE_SOFTWARE, .exclude_kernel = true,
                                        .config = PERF_COUNT_SW_TASK_CLOCK};
    struct perf_event_attr attr = {
        .read_format = MTP_PERF_TIMES,
        .inherit = !!(flags & MTP_GROUP_INHERIT),
        .enable_on_exec = !!(flags & MTP_GROUP_ON_EXEC),
    };
    clock->fd = mtp_cpu_event_open(&event, attr, tid, cpu, -1);
    return clock->fd >= 0 || (cpu >= 0 && clock->fd == -ENODEV) ? 0 : clock->fd;
}

static int open_clocks(const struct mtp_tally *tally, struct mtp_task *task)
{
    if (!(task->clocks = calloc((size_t)tally->cpu_limit, sizeof *task->clocks)))
        return -ENOMEM;
    for (int cpu = 0; cpu < tally->cpu_limit; cpu++)
        task->clocks[cpu].fd = -1;
    int rc = open_clock(&task->total, task->tid, -1, tally->lanes[0].flags);
    MTP_EACH_CPU (cpu, &tally->topology->present)
        if (rc == 0)
            rc = open_clock(&task->clocks[cpu], task->tid, cpu, tally->lanes[0].flags);
    return rc;
}

static int enable_clock(const struct mtp_task_clock *clock)
{
    return clock->fd < 0 ? 0 : mtp_ioctl(clock->fd, PERF_EVENT_IOC_ENABLE, NULL);
}

/* In the reverse of the order of reading, so that each event's span holds the spans of those read before it.
 */
static int enable_task(const struct mtp_tally *tally, struct mtp_task *task)
{
    int rc = 0;
    for (size_t lane = 0; lane < tally->lane_count; lane++) {
        for (size_t i = task->tracks[lane].cell_count; rc == 0 && i-- > 0;) {
            struct mtp_cell *cell = &task->tracks[lane].cells[i];
            rc = cell->group.count ? mtp_group_enable(&cell->group) : 0;
            cell->read_at_ns = mtp_clock_ns(CLOCK_MONOTONIC);
        }
    }
    for (int cpu = 0; rc == 0 && task->clocks && cpu < tally->cpu_limit; cpu++)
        rc = enable_clock(&task->clocks[cpu]);
    return rc ? rc : enable_clock(&task->total);
}

void mtp_tally_retire(const struct mtp_tally *tally, struct mtp_task *task)
{
    for (size_t lane = 0; task->tracks && lane < tally->lane_count; lane++) {
        for (size_t i = 0; i < task->tracks[lane].cell_count; i++) {
            mtp_group_close(&task->tracks[lane].cells[i].group);
            mtp_close(&task->tracks[lane].cells[i].first_leader);
        }
    }
    for (int cpu = 0; task->clocks && cpu < tally->cpu_limit; cpu++)
        mtp_close(&task->clocks[cpu].fd);
    mtp_close(&task->total.fd);
    task->retired = true;
}

static void close_task(const struct mtp_tally *tally, struct mtp_task *task)
{
    mtp_tally_retire(tally, task);
    for (size_t lane = 0; task->tracks && lane < tally->lane_count; lane++) {
        for (size_t i = 0; i < task->tracks[lane].cell_count; i++)
            free(task->tracks[lane].cells[i].members);
        free(task->tracks[lane].cells);
    }
    free(task->tracks);
    free(task->clocks);
}

static void close_tasks(struct mtp_tally *tally)
{
    while (tally->task_count > 0)
        close_task(tally, &tally->tasks[--tally->task_count]);
    free(tally->tasks);
    tally->tasks = NULL;
}

/* On failure `*lane` is the one that did not open, or the count of lanes. */
static int open_task(const struct mtp_tally *tally, struct mtp_task *task, size_t *lane)
{
    if (tally->lane_count == 0)
        return -EINVAL;
    if (!(task->tracks = calloc(tally->lane_count, sizeof *task->tracks)))
        return -ENOMEM;
    for (*lane = 0; *lane < tally->lane_count; ++*lane) {
        int rc = open_track(tally, &tally->lanes[*lane], task->tid, &task->tracks[*lane]);
        if (rc)
            return rc;
    }
    int rc = task->tid > 0 ? open_clocks(tally, task) : 0;
    return rc || (tally->lanes[0].flags & MTP_GROUP_ON_EXEC) ? rc : enable_task(tally, task);
}

static int add_task(struct mtp_tally *tally, pid_t tid, size_t *lane)
{
    struct mtp_task *tasks = mtp_grow(tally->tasks, tally->task_count, sizeof *tasks);
    if (!tasks)
        return -ENOMEM;
    tally->tasks = tasks;
    struct mtp_task *task = &tasks[tally->task_count];
    *task = (struct mtp_task){.tid = tid, .total.fd = -1};
    int rc = open_task(tally, task, lane);
    if (rc)
        close_task(tally, task);
    else
        tally->task_count++;
    return rc;
}

bool mtp_tally_add_task(struct mtp_tally *tally, pid_t tid)
{
    size_t lane = 0;
    for (size_t i = 0; i < tally->lane_count; i++)
        tally->lanes[i].flags &= ~(unsigned)MTP_GROUP_ON_EXEC;
    return add_task(tally, tid, &lane) == 0;
}

/* A thread that was only listed, not named, may have ended since. */
static int open_tasks(struct mtp_tally *tally, const struct mtp_tids *tids, bool named, size_t *lane)
{
    for (size_t i = 0; i < tids->count; i++) {
        int rc = add_task(tally, tids->ids[i], lane);
        if (rc && (rc != -ESRCH || named))
            return rc;
    }
    return tally->task_count ? 0 : -ESRCH;
}

static int explain(const struct mtp_tally *tally, const struct mtp_request *request,
                   const struct mtp_tids *tids, size_t lane, int errnum, struct mtp_error *err)
{
    if (errnum == -ESRCH && request->target == MTP_TARGET_THREADS)
        return mtp_fail(err, MTP_E_INVALID, "there is no thread %d", (int)tids->ids[tally->task_count]);
    if (errnum == -ESRCH)
        return mtp_fail(err, MTP_E_IO, "the process ended before it could be counted");
    if (errnum == -EINVAL && lane < tally->lane_count && tally->lanes[lane].name)
        return mtp_fail(err, MTP_E_INVALID, "the kernel refuses %s: a group must fit the counters of one PMU",
                        tally->lanes[lane].name);
    mtp_explain_refusal(err, errnum, request->target, lane < tally->lane_count);
    if (err->code == MTP_E_LIMIT)
        mtp_append(err->reason, sizeof err->reason, " (each of %zu threads needs some for each of %zu CPUs)",
                   tids->count, mtp_cpuset_count(&tally->topology->present));
    return err->code;
}

/* A thread that appears while we attach may or may not have inherited the events. To add it could count it
 * twice, so the only way to be sure is to start again. */
static int attach(struct mtp_tally *tally, const struct mtp_request *request, bool last_try, bool *again,
                  struct mtp_error *err)
{
    bool listed = request->target == MTP_TARGET_SELF || request->target == MTP_TARGET_PROCESSES;
    struct mtp_tids before;
    struct mtp_tids after = {0};
    size_t lane = 0;
    int rc = mtp_list_targets(request, &before, err);
    int errnum = rc ? 0 : open_tasks(tally, &before, !listed, &lane);
    /* The kernel refuses a member if the task has meanwhile swapped its events with a child's. */
    *again = errnum == -EINVAL && listed && !last_try;
    if (errnum)
        rc = explain(tally, request, &before, lane, errnum, err);
    if (rc == 0 && listed) {
        struct mtp_error ignored;
        tally->threads_missed =
            mtp_list_targets(request, &after, &ignored) || !mtp_tids_include(&before, &after);
        *again = tally->threads_missed && !last_try;
    }
    free(before.ids);
    free(after.ids);
    return rc;
}

int mtp_tally_open(struct mtp_tally *tally, const struct mtp_request *request, struct mtp_error *err)
{
    MTP_EACH_CPU (cpu, &tally->topology->present)
        tally->cpu_limit = cpu + 1;
    for (size_t i = 0; i < tally->lane_count; i++) {
        if (request->target != MTP_TARGET_SYSTEM && !request->no_inherit)
            tally->lanes[i].flags |= MTP_GROUP_INHERIT;
        if (request->target == MTP_TARGET_COMMAND)
            tally->lanes[i].flags |= MTP_GROUP_ON_EXEC;
    }
    for (int attempt = 1;; attempt++) {
        bool again;
        int rc = attach(tally, request, attempt == ATTACH_ATTEMPTS, &again, err);
        if (rc || again)
            close_tasks(tally);
        if (!again)
            return rc;
    }
}

void mtp_tally_close(struct mtp_tally *tally)
{
    close_tasks(tally);
    free(tally->lanes);
    tally->lanes = NULL;
    tally->lane_count = 0;
}
