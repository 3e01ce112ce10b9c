/* The ring into which the kernel writes one CPU's samples. */
#ifndef MTP_SAMPLING_PERF_RING_H
#define MTP_SAMPLING_PERF_RING_H

#include "os/perf_buffer.h"
#include "sampling/perf_records.h"

struct perf_ring {
    struct mtp_perf_buffer buffer; /* until it is mapped, its data_size is the size to try for */
    int cpu;
    bool overflowed; /* the kernel reports a loss only ahead of its next record, which may never come */
};

/* The largest that each of so many CPUs can have. */
size_t perf_ring_size(size_t cpu_count);
/* Sends an event's records to the ring. The first event maps it. 0 or negative errno. */
int perf_ring_add(struct perf_ring *ring, int fd);
void perf_ring_drain(struct perf_ring *ring, struct json *json, const struct sample_layout *layout);

#endif
