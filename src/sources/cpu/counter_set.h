/* Running counts for a request's targets: one perf group for each task, event group and CPU.
 *
 * An event group is a set of events that are scheduled together, and may differ from CPU to CPU. The counter
 * set follows its tasks across the CPUs, and knows for how long each group should have counted and did not.
 */
#ifndef MTP_SOURCES_CPU_COUNTER_SET_H
#define MTP_SOURCES_CPU_COUNTER_SET_H

#include "cpu/group.h"
#include "cpu/topology.h"
#include "sources/cpu/lost_time.h"
#include "sources/source.h"

struct mtp_group_events {
    struct mtp_cpu_event events[MTP_MAX_GROUP_EVENTS];
    size_t count;
};

struct mtp_event_group {
    const char *name; /* for messages */
    struct mtp_cpuset cpus;
    const struct mtp_group_events *by_cluster; /* by the CPU's cluster */
    unsigned flags;                            /* enum mtp_group_flags */
};

struct mtp_member {
    uint64_t count;  /* as counted */
    uint64_t scaled; /* with an estimate for the time that was lost */
    uint64_t last_read, just_read, basis;
};

/* Counts and times run from the open and never fall. */
struct mtp_cpu_group {
    int cpu;
    size_t cluster;
    struct mtp_group perf; /* closed while its CPU refuses it */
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

/* One task's CPU groups of one event group. */
struct mtp_task_group {
    struct mtp_cpu_group *cpu_groups;
    size_t cpu_group_count;
    bool everywhere;   /* it counts wherever the task runs */
    bool was_shared;   /* its groups' own times have shown that they were shared */
    uint32_t absences; /* how often the task was found to have run on a CPU that refused the group */
    uint64_t judged_gap_ns, judged_shortfall_ns, judged_absent_ns;
    struct mtp_gaps last_gaps;
};

/* A software event, which is never multiplexed: its running time is the task's time on that CPU. */
struct mtp_task_clock {
    int fd;
    uint64_t ns;
};

struct mtp_task {
    pid_t tid;                          /* -1: all, CPU-wide */
    struct mtp_task_group *task_groups; /* by event group */
    struct mtp_task_clock total;        /* on all CPUs */
    struct mtp_task_clock *clocks;      /* by CPU number */
    uint64_t last_total_ns;
    bool retired; /* it has ended, and its descriptors are closed */
    bool wary;    /* its last reading needed `clocks` */
};

struct mtp_counter_set {
    const struct mtp_topology *topology;
    struct mtp_event_group *event_groups;
    size_t event_group_count;
    struct mtp_task *tasks;
    size_t task_count;
    int cpu_limit;
    bool threads_missed; /* the process kept starting threads while we attached */
};

/* Before the open. `event_group->by_cluster` must outlive the counter set. False when out of memory. */
bool mtp_counter_set_add_event_group(struct mtp_counter_set *set, const struct mtp_event_group *event_group);
int mtp_counter_set_open(struct mtp_counter_set *set, const struct mtp_request *request,
                         struct mtp_error *err);
/* After a failure some CPU groups are out of date, and the next read makes up for it. */
int mtp_counter_set_read(struct mtp_counter_set *set, struct mtp_error *err);
/* Reads one event group into `just_read` and books nothing, which spares the tasks' clocks. False if a read
 * failed, time is being lost, or the counters are CPU-wide. */
bool mtp_counter_set_read_fast(struct mtp_counter_set *set, size_t event_group);
void mtp_counter_set_close(struct mtp_counter_set *set);

/* Starts to count another task now. It may move the others. */
bool mtp_counter_set_add_task(struct mtp_counter_set *set, pid_t tid);
/* Closes a task's descriptors and keeps its counts. */
void mtp_counter_set_retire(const struct mtp_counter_set *set, struct mtp_task *task);

/* It starts disabled. 0 or negative errno. */
int mtp_cpu_group_open(struct mtp_cpu_group *cpu_group, const struct mtp_event_group *event_group, pid_t tid);

#endif
