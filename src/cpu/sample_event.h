/* The event whose overflows best show which code causes a CPU's traffic. */
#ifndef MTP_CPU_SAMPLE_EVENT_H
#define MTP_CPU_SAMPLE_EVENT_H

#include "cpu/topology.h"

struct mtp_sample_event {
    const char *name;
    uint64_t config, config1; /* for PERF_TYPE_RAW, on a definite CPU */
    unsigned bytes_per_count; /* the table's value or guess, to choose a period by; never 0 */
};

/* False if none is known for this CPU. Any raw code opens, so only samples prove that it counts. */
bool mtp_cpu_sample_event(const struct mtp_topology *topology, int cpu, struct mtp_sample_event *event);

#endif
