#include "sources/cpu/counter_set.h"

#include "cpu/access.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/cpu/targets.h"

#include <errno.h>
#include <stdlib.h>

enum {
    ATTACH_ATTEMPTS = 8
};

bool mtp_counter_set_add_event_group(struct mtp_counter_set *set, const struct mtp_event_group *event_group)
{
    struct mtp_event_group *event_groups =
        mtp_grow(set->event_groups, set->event_group_count, sizeof *event_groups);
    if (!event_groups)
        return false;
    set->event_groups = event_groups;
    event_groups[set->event_group_count++] = *event_group;
    return true;
}

int mtp_cpu_group_open(struct mtp_cpu_group *cpu_group, const struct mtp_event_group *event_group, pid_t tid)
{
    const struct mtp_group_events *list = &event_group->by_cluster[cpu_group->cluster];
    int rc =
        mtp_group_open(&cpu_group->perf, list->events, list->count, tid, cpu_group->cpu, event_group->flags);
    cpu_group->no_pmu = rc == -ENOENT;
    return rc;
}

static int open_task_group(const struct mtp_counter_set *set, const struct mtp_event_group *event_group,
                           pid_t tid, struct mtp_task_group *task_group)
{
    size_t opened = 0;
    int refusal = -ENODEV;
    if (!(task_group->cpu_groups =
              calloc(mtp_cpuset_count(&event_group->cpus), sizeof *task_group->cpu_groups)))
        return -ENOMEM;
    MTP_EACH_CPU (cpu, &event_group->cpus) {
        struct mtp_cpu_group *cpu_group = &task_group->cpu_groups[task_group->cpu_group_count++];
        cpu_group->cpu = cpu;
        cpu_group->first_leader = -1;
        cpu_group->cluster = mtp_cluster_index(set->topology, cpu);
        cpu_group->member_count = event_group->by_cluster[cpu_group->cluster].count;
        if (!(cpu_group->members = calloc(cpu_group->member_count, sizeof *cpu_group->members)))
            return -ENOMEM;
        int rc = mtp_cpu_group_open(cpu_group, event_group, tid);
        if (rc && !mtp_is_cpu_refusal(rc))
            return rc;
        opened += rc == 0;
        refusal = cpu_group->no_pmu ? rc : refusal;
    }
    task_group->everywhere = opened == mtp_cpuset_count(&set->topology->present);
    return opened ? 0 : refusal;
}

static int open_clock(struct mtp_task_clock *clock, pid_t tid, int cpu, unsigned flags)
{
    const struct mtp_cpu_event event = {PERF_TYPE_SOFTWARE, .exclude_kernel = true,
                                        .config = PERF_COUNT_SW_TASK_CLOCK};
    struct perf_event_attr attr = {
        .read_format = MTP_PERF_TIMES,
        .disabled = 1,
        .inherit = !!(flags & MTP_GROUP_INHERIT),
        .enable_on_exec = !!(flags & MTP_GROUP_ON_EXEC),
    };
    clock->fd = mtp_cpu_event_open(&event, attr, tid, cpu, -1);
    return clock->fd >= 0 || (cpu >= 0 && clock->fd == -ENODEV) ? 0 : clock->fd;
}

static int open_clocks(const struct mtp_counter_set *set, struct mtp_task *task)
{
    if (!(task->clocks = calloc((size_t)set->cpu_limit, sizeof *task->clocks)))
        return -ENOMEM;
    for (int cpu = 0; cpu < set->cpu_limit; cpu++)
        task->clocks[cpu].fd = -1;
    int rc = open_clock(&task->total, task->tid, -1, set->event_groups[0].flags);
    MTP_EACH_CPU (cpu, &set->topology->present)
        if (rc == 0)
            rc = open_clock(&task->clocks[cpu], task->tid, cpu, set->event_groups[0].flags);
    return rc;
}

static int enable_clock(const struct mtp_task_clock *clock)
{
    return clock->fd < 0 ? 0 : mtp_ioctl(clock->fd, PERF_EVENT_IOC_ENABLE, NULL);
}

/* In the reverse of the order of reading, so that each event's span holds the spans of those read before it.
 */
static int enable_task(const struct mtp_counter_set *set, struct mtp_task *task)
{
    int rc = 0;
    for (size_t event_group = 0; event_group < set->event_group_count; event_group++) {
        for (size_t i = task->task_groups[event_group].cpu_group_count; rc == 0 && i-- > 0;) {
            struct mtp_cpu_group *cpu_group = &task->task_groups[event_group].cpu_groups[i];
            rc = cpu_group->perf.count ? mtp_group_enable(&cpu_group->perf) : 0;
            cpu_group->read_at_ns = mtp_clock_ns(CLOCK_MONOTONIC);
        }
    }
    for (int cpu = 0; rc == 0 && task->clocks && cpu < set->cpu_limit; cpu++)
        rc = enable_clock(&task->clocks[cpu]);
    return rc ? rc : enable_clock(&task->total);
}

void mtp_counter_set_retire(const struct mtp_counter_set *set, struct mtp_task *task)
{
    for (size_t event_group = 0; task->task_groups && event_group < set->event_group_count; event_group++) {
        for (size_t i = 0; i < task->task_groups[event_group].cpu_group_count; i++) {
            mtp_group_close(&task->task_groups[event_group].cpu_groups[i].perf);
            mtp_close(&task->task_groups[event_group].cpu_groups[i].first_leader);
        }
    }
    for (int cpu = 0; task->clocks && cpu < set->cpu_limit; cpu++)
        mtp_close(&task->clocks[cpu].fd);
    mtp_close(&task->total.fd);
    task->retired = true;
}

static void close_task(const struct mtp_counter_set *set, struct mtp_task *task)
{
    mtp_counter_set_retire(set, task);
    for (size_t event_group = 0; task->task_groups && event_group < set->event_group_count; event_group++) {
        for (size_t i = 0; i < task->task_groups[event_group].cpu_group_count; i++)
            free(task->task_groups[event_group].cpu_groups[i].members);
        free(task->task_groups[event_group].cpu_groups);
    }
    free(task->task_groups);
    free(task->clocks);
}

static void close_tasks(struct mtp_counter_set *set)
{
    while (set->task_count > 0)
        close_task(set, &set->tasks[--set->task_count]);
    free(set->tasks);
    set->tasks = NULL;
}

/* On failure `*event group` is the one that did not open, or the count of event groups. */
static int open_task(const struct mtp_counter_set *set, struct mtp_task *task, size_t *event_group)
{
    if (set->event_group_count == 0)
        return -EINVAL;
    if (!(task->task_groups = calloc(set->event_group_count, sizeof *task->task_groups)))
        return -ENOMEM;
    for (*event_group = 0; *event_group < set->event_group_count; ++*event_group) {
        int rc = open_task_group(set, &set->event_groups[*event_group], task->tid,
                                 &task->task_groups[*event_group]);
        if (rc)
            return rc;
    }
    int rc = task->tid > 0 ? open_clocks(set, task) : 0;
    return rc || (set->event_groups[0].flags & MTP_GROUP_ON_EXEC) ? rc : enable_task(set, task);
}

static int add_task(struct mtp_counter_set *set, pid_t tid, size_t *event_group)
{
    struct mtp_task *tasks = mtp_grow(set->tasks, set->task_count, sizeof *tasks);
    if (!tasks)
        return -ENOMEM;
    set->tasks = tasks;
    struct mtp_task *task = &tasks[set->task_count];
    *task = (struct mtp_task){.tid = tid, .total.fd = -1};
    int rc = open_task(set, task, event_group);
    if (rc)
        close_task(set, task);
    else
        set->task_count++;
    return rc;
}

bool mtp_counter_set_add_task(struct mtp_counter_set *set, pid_t tid)
{
    size_t event_group = 0;
    for (size_t i = 0; i < set->event_group_count; i++)
        set->event_groups[i].flags &= ~(unsigned)MTP_GROUP_ON_EXEC;
    return add_task(set, tid, &event_group) == 0;
}

/* A thread that was only listed, not named, may have ended since. */
static int open_tasks(struct mtp_counter_set *set, const struct mtp_tids *tids, bool named,
                      size_t *event_group)
{
    for (size_t i = 0; i < tids->count; i++) {
        int rc = add_task(set, tids->ids[i], event_group);
        if (rc && (rc != -ESRCH || named))
            return rc;
    }
    return set->task_count ? 0 : -ESRCH;
}

static int explain(const struct mtp_counter_set *set, const struct mtp_request *request,
                   const struct mtp_tids *tids, size_t event_group, int errnum, struct mtp_error *err)
{
    if (errnum == -ESRCH && request->target == MTP_TARGET_THREADS)
        return mtp_fail(err, MTP_E_INVALID, "there is no thread %d", (int)tids->ids[set->task_count]);
    if (errnum == -ESRCH)
        return mtp_fail(err, MTP_E_IO, "the process ended before it could be counted");
    if (errnum == -EINVAL && event_group < set->event_group_count && set->event_groups[event_group].name)
        return mtp_fail(err, MTP_E_INVALID, "the kernel refuses %s: a group must fit the counters of one PMU",
                        set->event_groups[event_group].name);
    mtp_explain_refusal(err, errnum, request->target, event_group < set->event_group_count);
    if (err->code == MTP_E_LIMIT)
        mtp_append(err->reason, sizeof err->reason, " (each of %zu threads needs some for each of %zu CPUs)",
                   tids->count, mtp_cpuset_count(&set->topology->present));
    return err->code;
}

/* A thread that appears while we attach may or may not have inherited the events. To add it could count it
 * twice, so the only way to be sure is to start again. */
static int attach(struct mtp_counter_set *set, const struct mtp_request *request, bool last_try, bool *again,
                  struct mtp_error *err)
{
    bool listed = request->target == MTP_TARGET_SELF || request->target == MTP_TARGET_PROCESSES;
    struct mtp_tids before;
    struct mtp_tids after = {0};
    size_t event_group = 0;
    int rc = mtp_list_targets(request, &before, err);
    int errnum = rc ? 0 : open_tasks(set, &before, !listed, &event_group);
    /* The kernel refuses a member if the task has meanwhile swapped its events with a child's. */
    *again = errnum == -EINVAL && listed && !last_try;
    if (errnum)
        rc = explain(set, request, &before, event_group, errnum, err);
    if (rc == 0 && listed) {
        struct mtp_error ignored;
        set->threads_missed =
            mtp_list_targets(request, &after, &ignored) || !mtp_tids_include(&before, &after);
        *again = set->threads_missed && !last_try;
    }
    free(before.ids);
    free(after.ids);
    return rc;
}

int mtp_counter_set_open(struct mtp_counter_set *set, const struct mtp_request *request,
                         struct mtp_error *err)
{
    MTP_EACH_CPU (cpu, &set->topology->present)
        set->cpu_limit = cpu + 1;
    for (size_t i = 0; i < set->event_group_count; i++) {
        if (request->target != MTP_TARGET_SYSTEM && !request->no_inherit)
            set->event_groups[i].flags |= MTP_GROUP_INHERIT;
        if (request->target == MTP_TARGET_COMMAND)
            set->event_groups[i].flags |= MTP_GROUP_ON_EXEC;
    }
    for (int attempt = 1;; attempt++) {
        bool again;
        int rc = attach(set, request, attempt == ATTACH_ATTEMPTS, &again, err);
        if (rc || again)
            close_tasks(set);
        if (!again)
            return rc;
    }
}

void mtp_counter_set_close(struct mtp_counter_set *set)
{
    close_tasks(set);
    free(set->event_groups);
    set->event_groups = NULL;
    set->event_group_count = 0;
}
