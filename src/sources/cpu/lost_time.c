#include "sources/cpu/lost_time.h"

enum {
    /* Before Linux 6.2 a task's software and hardware events keep separate times, which drift apart at each
     * switch and exit. A shortfall against the software clocks alone must be larger than that. */
    DRIFT_NS = 200 * 1000,
    USUAL_DRIFT_PARTS = 50,
    WORST_DRIFT_PARTS = 8,
    NOISE_PARTS = 1000,
};

/* The task's clock is needed because Linux 5.13 to 6.14 drop the last stretch of enabled time of a child that
 * exits while its group waits. */
struct mtp_gaps mtp_find_gaps(const struct mtp_task_times *task)
{
    uint64_t least_clock_ns = task->clock_ns - task->clock_ns / USUAL_DRIFT_PARTS;
    uint64_t most_starved_ns = task->starved_ns + task->starved_ns / USUAL_DRIFT_PARTS;
    uint64_t noise_ns = MTP_TIME_ROUNDING_NS + task->clock_rise_ns / NOISE_PARTS;
    struct mtp_gaps gaps = {.shortfall_ns = mtp_rise(task->running_ns, task->enabled_ns)};
    gaps.gap_ns = MTP_MAX(gaps.shortfall_ns, mtp_rise(task->running_ns + DRIFT_NS, least_clock_ns));
    gaps.new_shortfall = gaps.shortfall_ns > task->judged_shortfall_ns + noise_ns;
    gaps.shared = gaps.shortfall_ns > task->judged_shortfall_ns + noise_ns + most_starved_ns;
    gaps.new_gap = gaps.new_shortfall || gaps.gap_ns > task->judged_gap_ns + noise_ns;
    return gaps;
}

struct mtp_gaps mtp_gaps_to_judge(const struct mtp_gaps *now, const struct mtp_gaps *last)
{
    return (struct mtp_gaps){now->shortfall_ns, now->gap_ns, now->new_shortfall || last->new_shortfall,
                             now->new_gap || last->new_gap, now->shared || last->shared};
}

struct mtp_loss mtp_judge_loss(const struct mtp_task_times *task, const struct mtp_gaps *gaps,
                               const struct mtp_cpu_times *cpu)
{
    uint64_t span_ns = cpu->clock_ns - cpu->judged_clock_ns;
    uint64_t lost_ns = mtp_rise(cpu->running_ns + cpu->judged_lost_ns, cpu->clock_ns);
    uint64_t seen_drift_ns = mtp_rise(task->enabled_ns, task->clock_ns) + span_ns / USUAL_DRIFT_PARTS;
    uint64_t drift_ns = MTP_MIN(seen_drift_ns, span_ns / WORST_DRIFT_PARTS + DRIFT_NS);
    bool own_times_show_it = task->everywhere && (cpu->running_ns == 0 ? gaps->new_shortfall : gaps->shared);
    if (!own_times_show_it && lost_ns <= drift_ns + MTP_TIME_ROUNDING_NS)
        return (struct mtp_loss){MTP_LOSS_NONE};
    if (own_times_show_it || !task->everywhere || task->was_shared)
        return (struct mtp_loss){MTP_LOSS_CERTAIN, lost_ns};
    /* Only the clock says so, and a virtual CPU that stalls in a switch looks the same. Scaling would then
     * invent bytes, while a lower bound is true either way. */
    return (struct mtp_loss){MTP_LOSS_SUSPECT, lost_ns};
}
