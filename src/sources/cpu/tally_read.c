/* Telling lost time from time spent elsewhere.
 *
 * A task's group is enabled wherever the task runs, but running only on its own CPU. So nothing was lost if
 * the running times of all CPUs add up to the enabled time. Reads are not atomic, so whatever should be the
 * smaller of two times is read first: a gap is then never an artefact. Only a gap makes us read the task's
 * clock on each CPU, which shows where the time went. */
#include "sources/cpu/tally.h"

#include "os/clock.h"
#include "sources/cpu/access.h"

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

static int read_cell(struct mtp_cell *cell)
{
    struct mtp_perf_group reading;
    if (cell->group.count == 0)
        return 0;
    int rc = mtp_group_read(&cell->group, &reading);
    if (rc)
        return rc;
    cell->just_enabled_ns = MTP_MAX(reading.enabled_ns, cell->just_enabled_ns);
    cell->just_running_ns = MTP_MAX(reading.running_ns, cell->just_running_ns);
    for (size_t i = 0; i < cell->member_count; i++)
        cell->members[i].just_read = MTP_MAX(reading.values[i], cell->members[i].just_read);
    return 0;
}

/* Books what was just read, and makes up for `lost_ns` at the latest known rate. */
static void book(struct mtp_cell *cell, uint64_t lost_ns)
{
    uint64_t ran_ns = cell->just_running_ns - cell->last_running_ns;
    uint64_t owed_ns = cell->owed_ns + lost_ns;
    bool fresh = ran_ns > 0 && ran_ns >= owed_ns / LEAST_BASIS_PARTS;
    cell->basis_ns = (fresh ? 0 : cell->basis_ns) + ran_ns;
    cell->owed_ns = cell->basis_ns ? 0 : owed_ns;
    cell->starved_ns = cell->owed_ns + cell->suspect_ns;
    owed_ns -= cell->owed_ns;
    for (size_t i = 0; i < cell->member_count; i++) {
        struct mtp_member *member = &cell->members[i];
        uint64_t rise = member->just_read - member->last_read;
        member->basis = (fresh ? 0 : member->basis) + rise;
        member->last_read = member->just_read;
        member->count += rise;
        member->scaled += rise + (owed_ns ? mtp_scale(member->basis, owed_ns, cell->basis_ns) : 0);
    }
    cell->running_ns += ran_ns;
    cell->scaled_ns += owed_ns;
    cell->last_enabled_ns = cell->just_enabled_ns;
    cell->last_running_ns = cell->just_running_ns;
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

static int read_events(const struct mtp_tally *tally, struct mtp_task *task)
{
    int rc = 0;
    for (int cpu = 0; rc == 0 && task->wary && cpu < tally->cpu_limit; cpu++)
        rc = read_clock(&task->clocks[cpu]);
    for (size_t lane = 0; lane < tally->lane_count; lane++)
        for (size_t i = 0; rc == 0 && i < task->tracks[lane].cell_count; i++)
            rc = read_cell(&task->tracks[lane].cells[i]);
    return rc;
}

struct gaps {
    uint64_t enabled_ns;   /* that of the group which was read first */
    uint64_t shortfall_ns; /* of the running times against that */
    uint64_t gap_ns;       /* against that or the task's clock */
    bool new_shortfall, new_gap;
    bool shared; /* the new shortfall is more than the time of the groups that have never run */
};

static bool has_never_run(const struct mtp_cell *cell)
{
    return cell->group.count && cell->just_running_ns == 0;
}

/* The most that such groups can have added to the shortfall. */
static uint64_t newly_starved_ns(const struct mtp_task *task, const struct mtp_track *track)
{
    uint64_t ns = 0;
    for (const struct mtp_cell *cell = track->cells; cell < track->cells + track->cell_count; cell++)
        ns += has_never_run(cell) ? mtp_rise(cell->judged_lost_ns, task->clocks[cell->cpu].ns) : 0;
    return ns + ns / USUAL_DRIFT_PARTS;
}

/* The task's clock is needed because Linux 5.13 to 6.14 drop the last stretch of enabled time of a child that
 * exits while its group waits. */
static struct gaps find_gaps(const struct mtp_task *task, const struct mtp_track *track)
{
    struct gaps gaps = {0};
    uint64_t running_ns = 0;
    for (size_t i = track->cell_count; i-- > 0;) {
        if (track->cells[i].group.count)
            gaps.enabled_ns = track->cells[i].just_enabled_ns;
        running_ns += track->cells[i].just_running_ns;
    }
    uint64_t clock_ns = task->total.ns - task->total.ns / USUAL_DRIFT_PARTS;
    uint64_t noise_ns = ROUNDING_NS + (task->total.ns - task->last_total_ns) / 1000;
    gaps.shortfall_ns = mtp_rise(running_ns, gaps.enabled_ns);
    gaps.gap_ns = MTP_MAX(gaps.shortfall_ns, mtp_rise(running_ns + DRIFT_NS, clock_ns));
    gaps.new_shortfall = gaps.shortfall_ns > track->judged_shortfall_ns + noise_ns;
    gaps.shared = gaps.new_shortfall &&
                  gaps.shortfall_ns > track->judged_shortfall_ns + noise_ns + newly_starved_ns(task, track);
    gaps.new_gap = gaps.new_shortfall || gaps.gap_ns > track->judged_gap_ns + noise_ns;
    return gaps;
}

static bool has_new_gap(const struct mtp_tally *tally, const struct mtp_task *task)
{
    for (size_t lane = 0; lane < tally->lane_count; lane++)
        if (find_gaps(task, &task->tracks[lane]).new_gap)
            return true;
    return false;
}

/* The time that a cell has newly lost and should make up for, by the task's clock on its CPU. */
static uint64_t judge_cell(const struct mtp_task *task, const struct mtp_track *track,
                           const struct gaps *gaps, struct mtp_cell *cell)
{
    uint64_t clock_ns = task->clocks[cell->cpu].ns;
    uint64_t span_ns = clock_ns - cell->judged_clock_ns;
    uint64_t lost_ns = mtp_rise(cell->just_running_ns + cell->judged_lost_ns, clock_ns);
    uint64_t drift_ns = MTP_MIN(mtp_rise(gaps->enabled_ns, task->total.ns) + span_ns / USUAL_DRIFT_PARTS,
                                span_ns / WORST_DRIFT_PARTS + DRIFT_NS);
    bool certain = track->everywhere && (has_never_run(cell) ? gaps->new_shortfall : gaps->shared);
    if (cell->group.count == 0 || (!certain && lost_ns <= drift_ns + ROUNDING_NS))
        return 0;
    cell->judged_clock_ns = clock_ns;
    cell->judged_lost_ns += lost_ns;
    if (certain || !track->everywhere || track->fell_short)
        return lost_ns;
    /* Only the clock says so, and a virtual CPU that stalls in a switch looks the same. Scaling would then
     * invent bytes, while a lower bound is true either way. */
    cell->suspect_ns += lost_ns;
    return 0;
}

/* Time on a CPU that refused the group, or that was not even present at the open. */
static void judge_absence(const struct mtp_tally *tally, const struct mtp_task *task,
                          const struct mtp_lane *lane, struct mtp_track *track)
{
    uint64_t absent_ns = 0;
    uint64_t clocked_ns = 0;
    bool wanted_everywhere = mtp_cpuset_count(&lane->cpus) == mtp_cpuset_count(&tally->topology->present);
    bool unclocked = wanted_everywhere;
    for (int cpu = 0; cpu < tally->cpu_limit; cpu++)
        clocked_ns += task->clocks[cpu].ns;
    for (size_t i = 0; i < track->cell_count; i++) {
        const struct mtp_task_clock *clock = &task->clocks[track->cells[i].cpu];
        absent_ns += track->cells[i].group.count ? 0 : clock->ns;
        unclocked |= clock->fd < 0;
    }
    absent_ns += unclocked ? mtp_rise(clocked_ns, task->total.ns) : 0;
    if (absent_ns > track->judged_absent_ns + ROUNDING_NS) {
        track->judged_absent_ns = absent_ns;
        track->absences++;
    }
}

static void book_track(const struct mtp_tally *tally, struct mtp_task *task, size_t lane)
{
    struct mtp_track *track = &task->tracks[lane];
    struct gaps gaps = find_gaps(task, track);
    bool judge = task->wary && gaps.new_gap;
    track->fell_short |= gaps.shared;
    for (size_t i = 0; i < track->cell_count; i++)
        book(&track->cells[i], judge ? judge_cell(task, track, &gaps, &track->cells[i]) : 0);
    if (!judge)
        return;
    judge_absence(tally, task, &tally->lanes[lane], track);
    track->judged_gap_ns = MTP_MAX(track->judged_gap_ns, gaps.gap_ns);
    track->judged_shortfall_ns = MTP_MAX(track->judged_shortfall_ns, gaps.shortfall_ns);
}

static int read_task(const struct mtp_tally *tally, struct mtp_task *task)
{
    int rc = read_clock(&task->total);
    if (rc == 0)
        rc = read_events(tally, task);
    bool gap = rc == 0 && has_new_gap(tally, task);
    if (gap && !task->wary) {
        task->wary = true;
        rc = read_events(tally, task);
    }
    if (rc)
        return rc;
    for (size_t lane = 0; lane < tally->lane_count; lane++)
        book_track(tally, task, lane);
    task->wary = gap;
    task->last_total_ns = task->total.ns;
    return 0;
}

bool mtp_tally_glance(struct mtp_tally *tally, size_t lane)
{
    for (struct mtp_task *task = tally->tasks; task < tally->tasks + tally->task_count; task++) {
        struct mtp_track *track = &task->tracks[lane];
        if (task->tid < 0 || task->wary || task->retired)
            return false;
        for (size_t i = 0; i < track->cell_count; i++)
            if (read_cell(&track->cells[i]))
                return false;
        if (find_gaps(task, track).new_shortfall)
            return false;
    }
    return true;
}

/* Whole CPUs */

/* The group of a CPU that goes offline stops for good, and the only sign is that its time stands still. */
static int read_and_check(struct mtp_cell *cell, bool *frozen)
{
    uint64_t elapsed_ns = mtp_clock_ns(CLOCK_MONOTONIC) - cell->read_at_ns;
    int rc = read_cell(cell);
    uint64_t enabled_ns = cell->just_enabled_ns;
    if (rc == 0 && enabled_ns - cell->last_enabled_ns < elapsed_ns - elapsed_ns / CPU_CLOCK_ERROR_PARTS) {
        rc = read_cell(cell);
        *frozen = cell->just_enabled_ns == enabled_ns;
    }
    return rc;
}

static int reopen(struct mtp_cell *cell, const struct mtp_lane *lane)
{
    int rc = mtp_cell_open(cell, lane, -1);
    if (rc == 0 && (rc = mtp_group_enable(&cell->group)) != 0)
        mtp_group_close(&cell->group);
    if (mtp_is_cpu_refusal(rc))
        return 0;
    cell->outages++;
    cell->last_enabled_ns = cell->last_running_ns = cell->judged_lost_ns = 0;
    cell->just_enabled_ns = cell->just_running_ns = 0;
    for (size_t i = 0; i < cell->member_count; i++)
        cell->members[i].last_read = cell->members[i].just_read = 0;
    return rc;
}

static int read_cpu(struct mtp_cell *cell, const struct mtp_lane *lane)
{
    bool frozen = false;
    if (cell->group.count) {
        int rc = read_and_check(cell, &frozen);
        if (rc)
            return rc;
        uint64_t lost_ns = mtp_rise(cell->just_running_ns + cell->judged_lost_ns, cell->just_enabled_ns);
        cell->judged_lost_ns += lost_ns;
        book(cell, lost_ns);
    }
    if (frozen) {
        cell->outages++;
        if (cell->first_leader < 0) {
            cell->first_leader = cell->group.fds[0];
            cell->group.fds[0] = -1;
        }
        mtp_group_close(&cell->group);
    }
    int rc = cell->group.count || cell->no_pmu ? 0 : reopen(cell, lane);
    cell->read_at_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    return rc;
}

static int read_cpus(const struct mtp_tally *tally, struct mtp_task *task)
{
    int failure = 0;
    for (size_t lane = 0; lane < tally->lane_count; lane++) {
        for (size_t i = 0; i < task->tracks[lane].cell_count; i++) {
            int rc = read_cpu(&task->tracks[lane].cells[i], &tally->lanes[lane]);
            failure = rc ? rc : failure;
        }
    }
    return failure;
}

int mtp_tally_read(struct mtp_tally *tally, struct mtp_error *err)
{
    int failure = 0;
    for (size_t i = 0; i < tally->task_count; i++) {
        struct mtp_task *task = &tally->tasks[i];
        if (task->retired)
            continue;
        int rc = task->tid < 0 ? read_cpus(tally, task) : read_task(tally, task);
        failure = rc ? rc : failure;
    }
    return failure ? mtp_fail_errno(err, failure, "cannot read the CPU's counters") : 0;
}
