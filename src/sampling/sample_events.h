/* The events that can be sampled on. */
#ifndef MTP_SAMPLING_SAMPLE_EVENTS_H
#define MTP_SAMPLING_SAMPLE_EVENTS_H

#include "cpu/event_plan.h"

struct sample_event {
    char name[40];
    const char *unit; /* of the period: "ns", "cycles", "faults" or "events" */
    uint32_t type;
    uint64_t config, config1, period;
    bool gives_addresses;     /* if the CPU can */
    unsigned bytes_per_count; /* 0 unless it counts traffic */
};

#define SAMPLE_EVENT_NAMES "cpu-clock, cycles, cache-misses, page-faults or a raw code such as r17"

/* One of SAMPLE_EVENT_NAMES, in any case, with its default period. */
bool sample_event_named(const char *name, struct sample_event *event);
/* The first event of a cluster's plan, so that samples divide up the figure that the `cpu` row shows. */
struct sample_event sample_event_of_traffic(const struct mtp_core *core, const struct mtp_event_plan *plan);
/* About the most samples that one busy core gives in a second. */
uint64_t sample_event_peak_rate(const struct sample_event *event);
/* Whether it takes one of the counters that the `cpu` row could use. One with no name is that of traffic. */
bool sample_event_takes_counter(const struct sample_event *event);
/* The event of a DroidPerf option string, with its period. Returns what is wrong with it, or NULL. */
const char *sample_event_of_droidperf(const char *text, struct sample_event *event);

#endif
