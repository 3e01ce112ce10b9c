/* The ring into which the kernel writes one CPU's samples. */
#ifndef MTP_SAMPLING_PERF_RING_H
#define MTP_SAMPLING_PERF_RING_H

#include "sampling/perf_records.h"

struct perf_ring {
    struct perf_event_mmap_page *page; /* NULL until it is mapped */
    size_t data_size;                  /* until then, the size to try for */
    int fd, cpu;
    bool overflowed; /* the kernel reports a loss only ahead of its next record, which may never come */
};

/* The largest that each of so many CPUs can have. */
size_t perf_ring_size(size_t cpu_count);
/* Sends an event's records to the ring. The first event maps it. 0 or negative errno. */
int perf_ring_add(struct perf_ring *ring, int fd);
void perf_ring_drain(struct perf_ring *ring, struct json *json, const struct sample_layout *layout);
void perf_ring_unmap(struct perf_ring *ring);

#endif
