/* The short streaming passes before a run, which show what a core's bus events count. For use inside a trial.
 */
#ifndef MTP_CPU_WIDTH_PROBE_H
#define MTP_CPU_WIDTH_PROBE_H

#include "cpu/event_plan.h"

struct mtp_width_probe {
    double bytes_per_count; /* as measured; 0 if the events never moved */
    bool split;             /* reads and writes have events of their own */
    bool scaled;            /* the counters were shared, so the figure is rough */
};

/* False if the cluster's events could not be counted. */
bool mtp_probe_width(const struct mtp_cluster *cluster, bool user_only, int cpu,
                     struct mtp_width_probe *probe);
/* Only whether the events of a `cpu` row move at all, which takes far less memory and time. */
enum mtp_counter_health mtp_probe_health(const struct mtp_traffic_event *events, size_t count, int cpu);

#endif
