/* What the cores can count for this user, found out before anything is measured. */
#ifndef MTP_CPU_PROBE_H
#define MTP_CPU_PROBE_H

#include "cpu/event_plan.h"
#include "os/target.h"

/* Checks that traffic can be counted for `target` on `cpus`, and chooses the by_cluster: without trials, if
 * it cannot. */
int mtp_cpu_probe(const struct mtp_topology *topology, const struct mtp_cpuset *cpus,
                  enum mtp_target_kind target, size_t reserved, unsigned flags, struct mtp_event_plans *plans,
                  struct mtp_error *err);

/* For each cluster, the counters that nobody else holds, besides a cycle counter; -1 where that is not known.
 */
int mtp_count_free_counters(const struct mtp_topology *topology, int free[MTP_MAX_CLUSTERS],
                            struct mtp_error *err);

#endif
