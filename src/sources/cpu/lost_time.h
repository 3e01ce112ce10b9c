/* Telling time that a task's counters lost from time that it spent on other CPUs. These are pure functions.
 *
 * A task's group is enabled wherever the task runs, but running only on its own CPU. So nothing was lost if
 * the running times of all CPUs add up to the enabled time. If they do not, the task's clock on each CPU
 * shows where the time went. */
#ifndef MTP_SOURCES_CPU_LOST_TIME_H
#define MTP_SOURCES_CPU_LOST_TIME_H

#include "os/base.h"

#define MTP_TIME_ROUNDING_NS 100

/* One event group of one task, on all CPUs, since the open. */
struct mtp_task_times {
    uint64_t enabled_ns, running_ns;
    uint64_t clock_ns;      /* the task's software clock, which is never multiplexed */
    uint64_t clock_rise_ns; /* since the last reading */
    uint64_t starved_ns;    /* by that clock, not yet judged, on CPUs whose group has never run */
    bool everywhere;        /* it has a group on every CPU */
    /* From earlier readings. */
    uint64_t judged_gap_ns, judged_shortfall_ns;
    bool was_shared;
};

struct mtp_gaps {
    uint64_t shortfall_ns; /* of the running time against the enabled time */
    uint64_t gap_ns;       /* against that or the task's clock */
    bool new_shortfall, new_gap;
    bool shared; /* the new shortfall is more than the time of the groups that have never run */
};

struct mtp_gaps mtp_find_gaps(const struct mtp_task_times *task);
/* The clocks are read before the counters, so a gap that arose in between shows in them only at the next
 * reading. Each gap is therefore judged at two. */
struct mtp_gaps mtp_gaps_to_judge(const struct mtp_gaps *now, const struct mtp_gaps *last);

/* The same group on one CPU. */
struct mtp_cpu_times {
    uint64_t running_ns, clock_ns;
    uint64_t judged_clock_ns, judged_lost_ns; /* as at its last loss */
};

struct mtp_loss {
    enum mtp_loss_kind {
        MTP_LOSS_NONE,
        MTP_LOSS_CERTAIN, /* the counts should be scaled for it */
        MTP_LOSS_SUSPECT, /* they are a lower bound */
    } kind;
    uint64_t ns;
};

/* What that CPU has newly lost, for a task with a new gap. */
struct mtp_loss mtp_judge_loss(const struct mtp_task_times *task, const struct mtp_gaps *gaps,
                               const struct mtp_cpu_times *cpu);

#endif
