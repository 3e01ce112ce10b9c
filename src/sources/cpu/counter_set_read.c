/* Reads a counter set, and books its counts with the time that they lost.
 *
 * Reads are not atomic, so whatever should be the smaller of two times is read first: a gap is then never an
 * artefact. Only a gap makes us read the task's clock on each CPU. */
#include "sources/cpu/counter_set.h"

#include "cpu/access.h"
#include "os/clock.h"
#include "sources/cpu/lost_time.h"

enum {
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

static struct mtp_task_times times_of(const struct mtp_task *task, const struct mtp_task_group *task_group)
{
    struct mtp_task_times times = {
        .clock_ns = task->total.ns,
        .clock_rise_ns = task->total.ns - task->last_total_ns,
        .everywhere = task_group->everywhere,
        .judged_gap_ns = task_group->judged_gap_ns,
        .judged_shortfall_ns = task_group->judged_shortfall_ns,
        .was_shared = task_group->was_shared,
    };
    /* Backwards, to end with the enabled time of the group that was read first. */
    for (size_t i = task_group->cpu_group_count; i-- > 0;) {
        const struct mtp_cpu_group *group = &task_group->cpu_groups[i];
        times.running_ns += group->just_running_ns;
        if (group->perf.count == 0)
            continue;
        times.enabled_ns = group->just_enabled_ns;
        if (group->just_running_ns == 0)
            times.starved_ns += mtp_rise(group->judged_lost_ns, task->clocks[group->cpu].ns);
    }
    return times;
}

static struct mtp_gaps gaps_of(const struct mtp_task *task, size_t event_group)
{
    struct mtp_task_times times = times_of(task, &task->task_groups[event_group]);
    return mtp_find_gaps(&times);
}

static bool has_new_gap(const struct mtp_counter_set *set, const struct mtp_task *task)
{
    for (size_t i = 0; i < set->event_group_count; i++)
        if (gaps_of(task, i).new_gap)
            return true;
    return false;
}

/* Returns the part of the group's new loss that it should make up for. */
static uint64_t take_loss(struct mtp_cpu_group *group, uint64_t clock_ns, const struct mtp_task_times *times,
                          const struct mtp_gaps *gaps)
{
    struct mtp_cpu_times cpu = {group->just_running_ns, clock_ns, group->judged_clock_ns,
                                group->judged_lost_ns};
    struct mtp_loss loss = mtp_judge_loss(times, gaps, &cpu);
    if (group->perf.count == 0 || loss.kind == MTP_LOSS_NONE)
        return 0;
    group->judged_clock_ns = clock_ns;
    group->judged_lost_ns += loss.ns;
    group->suspect_ns += loss.kind == MTP_LOSS_SUSPECT ? loss.ns : 0;
    return loss.kind == MTP_LOSS_CERTAIN ? loss.ns : 0;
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
    if (absent_ns > task_group->judged_absent_ns + MTP_TIME_ROUNDING_NS) {
        task_group->judged_absent_ns = absent_ns;
        task_group->absences++;
    }
}

/* True if the groups' own times show a new loss, and the clocks were read too early to show most of it. */
static bool book_task_group(const struct mtp_counter_set *set, struct mtp_task *task, size_t event_group)
{
    struct mtp_task_group *task_group = &task->task_groups[event_group];
    struct mtp_task_times times = times_of(task, task_group);
    struct mtp_gaps found = mtp_find_gaps(&times);
    struct mtp_gaps gaps = mtp_gaps_to_judge(&found, &task_group->last_gaps);
    bool judge = task->wary && gaps.new_gap;
    uint64_t placed_ns = 0;
    task_group->last_gaps = found;
    task_group->was_shared |= gaps.shared;
    for (size_t i = 0; i < task_group->cpu_group_count; i++) {
        struct mtp_cpu_group *group = &task_group->cpu_groups[i];
        uint64_t lost_before_ns = group->judged_lost_ns;
        book(group, judge ? take_loss(group, task->clocks[group->cpu].ns, &times, &gaps) : 0);
        placed_ns += group->judged_lost_ns - lost_before_ns;
    }
    if (!judge)
        return false;
    judge_absence(set, task, &set->event_groups[event_group], task_group);
    task_group->judged_gap_ns = MTP_MAX(task_group->judged_gap_ns, gaps.gap_ns);
    task_group->judged_shortfall_ns = MTP_MAX(task_group->judged_shortfall_ns, gaps.shortfall_ns);
    return times.everywhere && found.new_shortfall &&
           placed_ns < (found.shortfall_ns - times.judged_shortfall_ns) / 2;
}

static int read_task_once(const struct mtp_counter_set *set, struct mtp_task *task, bool *unplaced)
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
        *unplaced |= book_task_group(set, task, event_group);
    task->wary = gap;
    task->last_total_ns = task->total.ns;
    return 0;
}

/* The next reading would place the loss, but this one may be the last of a run or a region. */
static int read_task(const struct mtp_counter_set *set, struct mtp_task *task)
{
    bool unplaced = false;
    int rc = read_task_once(set, task, &unplaced);
    return unplaced ? read_task_once(set, task, &unplaced) : rc;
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
        if (gaps_of(task, event_group).new_shortfall)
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
