/* Running counts for a request's targets: one group for each task, lane and CPU.
 *
 * A lane is a set of events that are scheduled together, and may differ from CPU to CPU. The tally follows
 * its tasks across the CPUs, and knows for how long each group should have counted and did not. */
#ifndef MTP_SOURCES_CPU_TALLY_H
#define MTP_SOURCES_CPU_TALLY_H

#include "sources/cpu/group.h"
#include "sources/cpu/topology.h"
#include "sources/source.h"

struct mtp_group_plan {
    struct mtp_cpu_event events[MTP_MAX_GROUP_EVENTS];
    size_t count;
};

struct mtp_lane {
    const char *name; /* for messages */
    struct mtp_cpuset cpus;
    const struct mtp_group_plan *plans; /* by the CPU's cluster */
    unsigned flags;                     /* enum mtp_group_flags */
};

struct mtp_member {
    uint64_t count;  /* as counted */
    uint64_t scaled; /* with an estimate for the time that was lost */
    uint64_t last_read, just_read, basis;
};

/* Counts and times run from the open and never fall. */
struct mtp_cell {
    int cpu;
    size_t cluster;
    struct mtp_group group; /* closed while its CPU refuses it */
    struct mtp_member *members;
    size_t member_count;
    uint64_t running_ns;
    uint64_t scaled_ns;  /* lost, and made up for in `scaled` */
    uint64_t starved_ns; /* lost, and not made up for: the sum of these two */
    uint64_t owed_ns;    /* lost before it ever ran. It is made up for once there is a rate to go by */
    uint64_t suspect_ns; /* perhaps not lost at all, so never made up for */
    uint32_t outages;    /* CPU-wide: how often its CPU went offline or came online */
    bool no_pmu;

    uint64_t last_enabled_ns, last_running_ns; /* the kernel's times when they were last booked */
    uint64_t just_enabled_ns, just_running_ns; /* and when they were last read */
    uint64_t basis_ns;                         /* the running time in which `basis` was counted */
    uint64_t judged_clock_ns, judged_lost_ns;
    uint64_t read_at_ns;
    /* Of a CPU-wide group that has been replaced, or -1. It stays open, as it may be a direct group's. */
    int first_leader;
};

/* One task's cells of one lane. */
struct mtp_track {
    struct mtp_cell *cells;
    size_t cell_count;
    bool everywhere;   /* it counts wherever the task runs */
    bool fell_short;   /* its groups' own times have shown that they were shared */
    uint32_t absences; /* how often the task was found to have run on a CPU that refused the group */
    uint64_t judged_gap_ns, judged_shortfall_ns, judged_absent_ns;
};

/* A software event, which is never multiplexed: its running time is the task's time on that CPU. */
struct mtp_task_clock {
    int fd;
    uint64_t ns;
};

struct mtp_task {
    pid_t tid;                     /* -1: all, CPU-wide */
    struct mtp_track *tracks;      /* by lane */
    struct mtp_task_clock total;   /* on all CPUs */
    struct mtp_task_clock *clocks; /* by CPU number */
    uint64_t last_total_ns;
    bool retired; /* it has ended, and its descriptors are closed */
    bool wary;    /* its last reading needed `clocks` */
};

struct mtp_tally {
    const struct mtp_topology *topology;
    struct mtp_lane *lanes;
    size_t lane_count;
    struct mtp_task *tasks;
    size_t task_count;
    int cpu_limit;
    bool threads_missed; /* the process kept starting threads while we attached */
};

/* Before the open. `lane->plans` must outlive the tally. False when out of memory. */
bool mtp_tally_add_lane(struct mtp_tally *tally, const struct mtp_lane *lane);
int mtp_tally_open(struct mtp_tally *tally, const struct mtp_request *request, struct mtp_error *err);
/* After a failure some cells are out of date, and the next read makes up for it. */
int mtp_tally_read(struct mtp_tally *tally, struct mtp_error *err);
/* Reads one lane into `just_read` and books nothing, which spares the tasks' clocks. False if a read failed,
 * time is being lost, or the counters are CPU-wide. */
bool mtp_tally_glance(struct mtp_tally *tally, size_t lane);
void mtp_tally_close(struct mtp_tally *tally);

/* Starts to count another task now. It may move the others. */
bool mtp_tally_add_task(struct mtp_tally *tally, pid_t tid);
/* Closes a task's descriptors and keeps its counts. */
void mtp_tally_retire(const struct mtp_tally *tally, struct mtp_task *task);

/* Opens a cell's group, disabled. 0 or negative errno. */
int mtp_cell_open(struct mtp_cell *cell, const struct mtp_lane *lane, pid_t tid);

#endif
