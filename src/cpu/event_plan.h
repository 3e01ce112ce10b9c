/* For each cluster: which events give its traffic, and what one count of them is worth. */
#ifndef MTP_CPU_EVENT_PLAN_H
#define MTP_CPU_EVENT_PLAN_H

#include "cpu/group.h"
#include "cpu/topology.h"
#include "os/direction.h"

/* Best first. */
enum mtp_width_source {
    MTP_WIDTH_CALIBRATED,
    MTP_WIDTH_DECLARED,
    MTP_WIDTH_PROBED,
    MTP_WIDTH_TABLE,
    MTP_WIDTH_GUESSED,
    MTP_WIDTH_CONTRADICTED, /* the probe and the table or guess are so far apart that neither is used */
    MTP_WIDTH_UNKNOWN,
};

/* What a core's counters did when a trial made traffic. */
enum mtp_counter_health {
    MTP_HEALTH_UNTESTED,
    MTP_HEALTH_COUNTING,
    MTP_HEALTH_STUCK,
};

struct mtp_event_plan {
    bool wanted; /* the request has CPUs in this cluster */
    enum mtp_core_events events;
    double width; /* 0 if it is unknown */
    enum mtp_width_source width_source;
    enum mtp_refill_trust refill_trust;
    enum mtp_write_trust write_trust;
    bool has_room; /* for the counters beyond its own that were asked for */
    enum mtp_counter_health health;
};

struct mtp_event_plans {
    struct mtp_event_plan of[MTP_MAX_CLUSTERS];
    bool user_only;                     /* kernel mode is left out */
    bool kernel_refused;                /* and that was not asked for */
    bool refill_fits, second_set_fits;  /* on every cluster that is wanted */
    struct mtp_error calibration_fault; /* its code is 0 unless a file was ignored */
};

enum mtp_event_plan_flags {
    MTP_PLAN_CHECK_HEALTH = 1,
    MTP_PLAN_NO_TRIAL = 2,
    /* Spare counters go to a second set of the same events, not to the refill event. */
    MTP_PLAN_SECOND_SET = 4,
    MTP_PLAN_USER_ONLY = 8,
    MTP_PLAN_PROBE_AFRESH = 16, /* in place of what is remembered */
};

/* One event of a plan. */
struct mtp_traffic_event {
    const char *name;
    struct mtp_cpu_event perf;
    enum mtp_direction direction;
};

/* `wanted` and `user_only` are set by the caller. `reserved` counters are left for other events. */
void mtp_choose_event_plans(const struct mtp_topology *topology, struct mtp_event_plans *plans,
                            size_t reserved, unsigned flags);

/* The one or two events of the `cpu` row. */
size_t mtp_main_events(const struct mtp_core *core, enum mtp_core_events kind, bool user_only,
                       struct mtp_traffic_event events[2]);
/* The event of the `cpu-exit` row, if the core has one. */
bool mtp_refill_event(const struct mtp_core *core, bool user_only, struct mtp_traffic_event *event);
/* "table", "probe", ... */
const char *mtp_width_source_name(enum mtp_width_source source);

#endif
