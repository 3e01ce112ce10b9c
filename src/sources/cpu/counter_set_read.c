/* Telling lost time from time spent elsewhere.
 *
 * A task's group is enabled wherever the task runs, but running only on its own CPU. So nothing was lost if
 * the running times of all CPUs add up to the enabled time. Reads are not atomic, so whatever should be the
 * smaller of two times is read first: a gap is then never an artefact. Only a gap makes us read the task's
 * clock on each CPU, which shows where the time went. */
#include "sources/cpu/counter_set.h"

#include "cpu/access.h"
#include "os/clock.h"

enum {
    ROUNDING_NS = 100,
    /* Before Linux 6.2 a task's software and hardware events keep separate times, which drift apart at each
     * switch and exit. A shortfall against the software clocks alone must be larger than that. */
    DRIFT_NS = 200 * 1000,
    USUAL_DRIFT_PARTS = 50,
    WORST_DRIFT_PARTS = 8,
    /* A rate from a sliver of running time is noise, so such a sliver only amends the previous rate. */
    LEAST_BASIS_PARTS = 16,
    CPU_CLOCK_ERROR_PARTS = 1000,
};

static int read_cpu_group(struct mtp_cpu_group *cpu_group)
{
    struct mtp_perf_group reading;
    if (cpu_group->perf.count == 0)
        return 0;
    int rc = mtp_group_read(&cpu_group->perf, &reading);
    if (rc)
        return rc;
    cpu_group->just_enabled_ns = MTP_MAX(reading.enabled_ns, cpu_group->just_enabled_ns);
    cpu_group->just_running_ns = MTP_MAX(reading.running_ns, cpu_group->just_running_ns);
    for (size_t i = 0; i < cpu_group->member_count; i++)
        cpu_group->members[i].just_read = MTP_MAX(reading.values[i], cpu_group->members[i].just_read);
    return 0;
}

/* Books what was just read, and makes up for `lost_ns` at the latest known rate. */
static void book(struct mtp_cpu_group *cpu_group, uint64_t lost_ns)
{
    uint64_t ran_ns = cpu_group->just_running_ns - cpu_group->last_running_ns;
    uint64_t owed_ns = cpu_group->owed_ns + lost_ns;
    bool fresh = ran_ns > 0 && ran_ns >= owed_ns / LEAST_BASIS_PARTS;
    cpu_group->basis_ns = (fresh ? 0 : cpu_group->basis_ns) + ran_ns;
    cpu_group->owed_ns = cpu_group->basis_ns ? 0 : owed_ns;
    cpu_group->starved_ns = cpu_group->owed_ns + cpu_group->suspect_ns;
    owed_ns -= cpu_group->owed_ns;
    for (size_t i = 0; i < cpu_group->member_count; i++) {
        struct mtp_member *member = &cpu_group->members[i];
        uint64_t rise = member->just_read - member->last_read;
        member->basis = (fresh ? 0 : member->basis) + rise;
        member->last_read = member->just_read;
        member->count += rise;
        member->scaled += rise + (owed_ns ? mtp_scale(member->basis, owed_ns, cpu_group->basis_ns) : 0);
    }
    cpu_group->running_ns += ran_ns;
    cpu_group->scaled_ns += owed_ns;
    cpu_group->last_enabled_ns = cpu_group->just_enabled_ns;
    cpu_group->last_running_ns = cpu_group->just_running_ns;
}

/* Tasks */

static int read_clock(struct mtp_task_clock *clock)
{
    struct mtp_perf_count count;
    if (clock->fd < 0)
        return 0;
    int rc = mtp_perf_read(clock->fd, &count);
    if (rc == 0)
        clock->ns = MTP_MAX(clock->ns, count.running_ns);
    return rc;
}

static int read_events(const struct mtp_counter_set *set, struct mtp_task *task)
{
    int rc = 0;
    for (int cpu = 0; rc == 0 && task->wary && cpu < set->cpu_limit; cpu++)
        rc = read_clock(&task->clocks[cpu]);
    for (size_t event_group = 0; event_group < set->event_group_count; event_group++)
        for (size_t i = 0; rc == 0 && i < task->task_groups[event_group].cpu_group_count; i++)
            rc = read_cpu_group(&task->task_groups[event_group].cpu_groups[i]);
    return rc;
}

struct gaps {
    uint64_t enabled_ns;   /* that of the group which was read first */
    uint64_t shortfall_ns; /* of the running times against that */
    uint64_t gap_ns;       /* against that or the task's clock */
    bool new_shortfall, new_gap;
    bool shared; /* the new shortfall is more than the time of the groups that have never run */
};

static bool has_never_run(const struct mtp_cpu_group *cpu_group)
{
    return cpu_group->perf.count && cpu_group->just_running_ns == 0;
}

/* The most that such groups can have added to the shortfall. */
static uint64_t newly_starved_ns(const struct mtp_task *task, const struct mtp_task_group *task_group)
{
    uint64_t ns = 0;
    for (const struct mtp_cpu_group *cpu_group = task_group->cpu_groups;
         cpu_group < task_group->cpu_groups + task_group->cpu_group_count; cpu_group++)
        ns += has_never_run(cpu_group) ? mtp_rise(cpu_group->judged_lost_ns, task->clocks[cpu_group->cpu].ns)
                                       : 0;
    return ns + ns / USUAL_DRIFT_PARTS;
}

/* The task's clock is needed because Linux 5.13 to 6.14 drop the last stretch of enabled time of a child that
 * exits while its group waits. */
static struct gaps find_gaps(const struct mtp_task *task, const struct mtp_task_group *task_group)
{
    struct gaps gaps = {0};
    uint64_t running_ns = 0;
    for (size_t i = task_group->cpu_group_count; i-- > 0;) {
        if (task_group->cpu_groups[i].perf.count)
            gaps.enabled_ns = task_group->cpu_groups[i].just_enabled_ns;
        running_ns += task_group->cpu_groups[i].just_running_ns;
    }
    uint64_t clock_ns = task->total.ns - task->total.ns / USUAL_DRIFT_PARTS;
    uint64_t noise_ns = ROUNDING_NS + (task->total.ns - task->last_total_ns) / 1000;
    gaps.shortfall_ns = mtp_rise(running_ns, gaps.enabled_ns);
    gaps.gap_ns = MTP_MAX(gaps.shortfall_ns, mtp_rise(running_ns + DRIFT_NS, clock_ns));
    gaps.new_shortfall = gaps.shortfall_ns > task_group->judged_shortfall_ns + noise_ns;
    gaps.shared = gaps.new_shortfall && gaps.shortfall_ns > task_group->judged_shortfall_ns + noise_ns +
                                                                newly_starved_ns(task, task_group);
    gaps.new_gap = gaps.new_shortfall || gaps.gap_ns > task_group->judged_gap_ns + noise_ns;
    return gaps;
}

static bool has_new_gap(const struct mtp_counter_set *set, const struct mtp_task *task)
{
    for (size_t event_group = 0; event_group < set->event_group_count; event_group++)
        if (find_gaps(task, &task->task_groups[event_group]).new_gap)
            return true;
    return false;
}

/* The time that a CPU group has newly lost and should make up for, by the task's clock on its CPU. */
static uint64_t judge_cpu_group(const struct mtp_task *task, const struct mtp_task_group *task_group,
                                const struct gaps *gaps, struct mtp_cpu_group *cpu_group)
{
    uint64_t clock_ns = task->clocks[cpu_group->cpu].ns;
    uint64_t span_ns = clock_ns - cpu_group->judged_clock_ns;
    uint64_t lost_ns = mtp_rise(cpu_group->just_running_ns + cpu_group->judged_lost_ns, clock_ns);
    uint64_t drift_ns = MTP_MIN(mtp_rise(gaps->enabled_ns, task->total.ns) + span_ns / USUAL_DRIFT_PARTS,
                                span_ns / WORST_DRIFT_PARTS + DRIFT_NS);
    bool certain = task_group->everywhere && (has_never_run(cpu_group) ? gaps->new_shortfall : gaps->shared);
    if (cpu_group->perf.count == 0 || (!certain && lost_ns <= drift_ns + ROUNDING_NS))
        return 0;
    cpu_group->judged_clock_ns = clock_ns;
    cpu_group->judged_lost_ns += lost_ns;
    if (certain || !task_group->everywhere || task_group->fell_short)
        return lost_ns;
    /* Only the clock says so, and a virtual CPU that stalls in a switch looks the same. Scaling would then
     * invent bytes, while a lower bound is true either way. */
    cpu_group->suspect_ns += lost_ns;
    return 0;
}

/* Time on a CPU that refused the group, or that was not even present at the open. */
static void judge_absence(const struct mtp_counter_set *set, const struct mtp_task *task,
                          const struct mtp_event_group *event_group, struct mtp_task_group *task_group)
{
    uint64_t absent_ns = 0;
    uint64_t clocked_ns = 0;
    bool wanted_everywhere =
        mtp_cpuset_count(&event_group->cpus) == mtp_cpuset_count(&set->topology->present);
    bool unclocked = wanted_everywhere;
    for (int cpu = 0; cpu < set->cpu_limit; cpu++)
        clocked_ns += task->clocks[cpu].ns;
    for (size_t i = 0; i < task_group->cpu_group_count; i++) {
        const struct mtp_task_clock *clock = &task->clocks[task_group->cpu_groups[i].cpu];
        absent_ns += task_group->cpu_groups[i].perf.count ? 0 : clock->ns;
        unclocked |= clock->fd < 0;
    }
    absent_ns += unclocked ? mtp_rise(clocked_ns, task->total.ns) : 0;
    if (absent_ns > task_group->judged_absent_ns + ROUNDING_NS) {
        task_group->judged_absent_ns = absent_ns;
        task_group->absences++;
    }
}

static void book_task_group(const struct mtp_counter_set *set, struct mtp_task *task, size_t event_group)
{
    struct mtp_task_group *task_group = &task->task_groups[event_group];
    struct gaps gaps = find_gaps(task, task_group);
    bool judge = task->wary && gaps.new_gap;
    task_group->fell_short |= gaps.shared;
    for (size_t i = 0; i < task_group->cpu_group_count; i++)
        book(&task_group->cpu_groups[i],
             judge ? judge_cpu_group(task, task_group, &gaps, &task_group->cpu_groups[i]) : 0);
    if (!judge)
        return;
    judge_absence(set, task, &set->event_groups[event_group], task_group);
    task_group->judged_gap_ns = MTP_MAX(task_group->judged_gap_ns, gaps.gap_ns);
    task_group->judged_shortfall_ns = MTP_MAX(task_group->judged_shortfall_ns, gaps.shortfall_ns);
}

static int read_task(const struct mtp_counter_set *set, struct mtp_task *task)
{
    int rc = read_clock(&task->total);
    if (rc == 0)
        rc = read_events(set, task);
    bool gap = rc == 0 && has_new_gap(set, task);
    if (gap && !task->wary) {
        task->wary = true;
        rc = read_events(set, task);
    }
    if (rc)
        return rc;
    for (size_t event_group = 0; event_group < set->event_group_count; event_group++)
        book_task_group(set, task, event_group);
    task->wary = gap;
    task->last_total_ns = task->total.ns;
    return 0;
}

bool mtp_counter_set_read_fast(struct mtp_counter_set *set, size_t event_group)
{
    for (struct mtp_task *task = set->tasks; task < set->tasks + set->task_count; task++) {
        struct mtp_task_group *task_group = &task->task_groups[event_group];
        if (task->tid < 0 || task->wary || task->retired)
            return false;
        for (size_t i = 0; i < task_group->cpu_group_count; i++)
            if (read_cpu_group(&task_group->cpu_groups[i]))
                return false;
        if (find_gaps(task, task_group).new_shortfall)
            return false;
    }
    return true;
}

/* Whole CPUs */

/* The group of a CPU that goes offline stops for good, and the only sign is that its time stands still. */
static int read_and_check(struct mtp_cpu_group *cpu_group, bool *frozen)
{
    uint64_t elapsed_ns = mtp_clock_ns(CLOCK_MONOTONIC) - cpu_group->read_at_ns;
    int rc = read_cpu_group(cpu_group);
    uint64_t enabled_ns = cpu_group->just_enabled_ns;
    if (rc == 0 &&
        enabled_ns - cpu_group->last_enabled_ns < elapsed_ns - elapsed_ns / CPU_CLOCK_ERROR_PARTS) {
        rc = read_cpu_group(cpu_group);
        *frozen = cpu_group->just_enabled_ns == enabled_ns;
    }
    return rc;
}

static int reopen(struct mtp_cpu_group *cpu_group, const struct mtp_event_group *event_group)
{
    int rc = mtp_cpu_group_open(cpu_group, event_group, -1);
    if (rc == 0 && (rc = mtp_group_enable(&cpu_group->perf)) != 0)
        mtp_group_close(&cpu_group->perf);
    if (mtp_is_cpu_refusal(rc))
        return 0;
    cpu_group->outages++;
    cpu_group->last_enabled_ns = cpu_group->last_running_ns = cpu_group->judged_lost_ns = 0;
    cpu_group->just_enabled_ns = cpu_group->just_running_ns = 0;
    for (size_t i = 0; i < cpu_group->member_count; i++)
        cpu_group->members[i].last_read = cpu_group->members[i].just_read = 0;
    return rc;
}

static int read_cpu(struct mtp_cpu_group *cpu_group, const struct mtp_event_group *event_group)
{
    bool frozen = false;
    if (cpu_group->perf.count) {
        int rc = read_and_check(cpu_group, &frozen);
        if (rc)
            return rc;
        uint64_t lost_ns =
            mtp_rise(cpu_group->just_running_ns + cpu_group->judged_lost_ns, cpu_group->just_enabled_ns);
        cpu_group->judged_lost_ns += lost_ns;
        book(cpu_group, lost_ns);
    }
    if (frozen) {
        cpu_group->outages++;
        if (cpu_group->first_leader < 0) {
            cpu_group->first_leader = cpu_group->perf.fds[0];
            cpu_group->perf.fds[0] = -1;
        }
        mtp_group_close(&cpu_group->perf);
    }
    int rc = cpu_group->perf.count || cpu_group->no_pmu ? 0 : reopen(cpu_group, event_group);
    cpu_group->read_at_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    return rc;
}

static int read_cpus(const struct mtp_counter_set *set, struct mtp_task *task)
{
    int failure = 0;
    for (size_t event_group = 0; event_group < set->event_group_count; event_group++) {
        for (size_t i = 0; i < task->task_groups[event_group].cpu_group_count; i++) {
            int rc = read_cpu(&task->task_groups[event_group].cpu_groups[i], &set->event_groups[event_group]);
            failure = rc ? rc : failure;
        }
    }
    return failure;
}

int mtp_counter_set_read(struct mtp_counter_set *set, struct mtp_error *err)
{
    int failure = 0;
    for (size_t i = 0; i < set->task_count; i++) {
        struct mtp_task *task = &set->tasks[i];
        if (task->retired)
            continue;
        int rc = task->tid < 0 ? read_cpus(set, task) : read_task(set, task);
        failure = rc ? rc : failure;
    }
    return failure ? mtp_fail_errno(err, failure, "cannot read the CPU's counters") : 0;
}
