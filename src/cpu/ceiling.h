/* The ceiling: how fast this device can read its memory. It needs no counter. */
#ifndef MTP_CPU_CEILING_H
#define MTP_CPU_CEILING_H

#include "cpu/topology.h"

struct mtp_ceiling {
    uint64_t bytes_per_s; /* on all of `cpus` at once; 0 if it was not measured */
    uint64_t one_core_bytes_per_s;
    struct mtp_cpuset cpus;
    bool disturbed; /* other work took a part of those CPUs, so it may be too low */
};

struct mtp_ceiling_run {
    struct mtp_ceiling ceiling;
    uint64_t cluster_bytes_per_s[MTP_MAX_CLUSTERS]; /* on one core; 0 where this process may not run */
    uint64_t array_bytes;
};

/* Streams for about a second, on every CPU that this process may use. */
int mtp_ceiling_measure(const struct mtp_topology *topology, struct mtp_ceiling_run *run,
                        struct mtp_error *err);

#endif
