/* Samples are stamped with the kernel's own CLOCK_MONOTONIC, and recordings with our CLOCK_BOOTTIME. */
#ifndef MTP_SAMPLING_SAMPLE_CLOCK_H
#define MTP_SAMPLING_SAMPLE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed. */
struct sample_clock {
    bool started;
    int64_t namespace_ns, suspended_ns;
};

/* What to add to a recent sample's time. It may wrap around. */
uint64_t sample_clock_gap(struct sample_clock *clock);

#endif
