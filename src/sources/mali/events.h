/* The raw counters and metrics that a request names. */
#ifndef MTP_SOURCES_MALI_EVENTS_H
#define MTP_SOURCES_MALI_EVENTS_H

#include "sources/mali/catalog.h"
#include "sources/source.h"

/* What stands behind one of the source's counters. */
struct mtp_mali_event {
    const struct mtp_mali_entry *entry;
    struct mtp_mali_mask inputs;
};

struct mtp_mali_events {
    struct mtp_source *source;
    const struct mtp_mali_gpu *gpu;
    struct mtp_mali_event *items; /* one for each of the source's counters; the owner frees it */
};

extern const struct mtp_panel_row mtp_mali_panels[];

bool mtp_mali_knows_event(const char *name);
int mtp_mali_list(void (*emit)(const struct mtp_listed_event *event, void *user), void *user,
                  struct mtp_error *err);

/* Adds the request's events to the source, and the hardware counters that they need to `wanted`. */
int mtp_mali_events_add(struct mtp_mali_events *events, const struct mtp_request *request,
                        struct mtp_mali_mask *wanted, struct mtp_error *err);
/* Marks those that lie past the end of the driver's blocks as unknown. */
void mtp_mali_events_limit(struct mtp_mali_events *events, const struct mtp_mali_blocks *blocks);
void mtp_mali_events_count(struct mtp_mali_events *events, const struct mtp_mali_sample *sample);
void mtp_mali_events_lose(struct mtp_mali_events *events);
bool mtp_mali_events_derive(const struct mtp_mali_events *events, size_t counter, const uint64_t *rises,
                            uint64_t duration_ns, double *value);

#endif
