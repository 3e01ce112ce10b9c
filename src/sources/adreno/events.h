/* Raw events: any group and countable, the clock and the load. */
#ifndef MTP_SOURCES_ADRENO_EVENTS_H
#define MTP_SOURCES_ADRENO_EVENTS_H

#include "sources/adreno/chips.h"
#include "sources/adreno/meter.h"
#include "sources/source.h"

/* What feeds each of the source's counters: a place in the meter, or one of these. */
enum mtp_adreno_feed {
    MTP_FEED_CLOCK = MTP_KGSL_MAX_READS,
    MTP_FEED_BUSY_TIME,
    MTP_FEED_BUSY_PERCENT,
    MTP_FEED_RECENT_BUSY_PERCENT,
};

struct mtp_adreno_events {
    uint8_t feeds[2 * MTP_MAX_EVENTS];
    bool uses_meter, uses_sysfs;
};

extern const struct mtp_panel_row mtp_adreno_panels[];

bool mtp_adreno_knows_event(const char *name);
int mtp_adreno_list(void (*emit)(const struct mtp_listed_event *event, void *user), void *user,
                    struct mtp_error *err);
bool mtp_adreno_derive(const struct mtp_source *source, size_t counter, const uint64_t *rises,
                       uint64_t duration_ns, double *value);

int mtp_adreno_events_add(struct mtp_adreno_events *events, struct mtp_source *source, const char *name,
                          struct mtp_adreno_meter *meter, enum mtp_adreno_family family,
                          struct mtp_error *err);
void mtp_adreno_events_read_sysfs(const struct mtp_adreno_events *events, struct mtp_source *source);
/* Adds the meter's latest reading. `gpu_worked` tells a counter that is stuck from one with nothing to count.
 */
void mtp_adreno_events_update(const struct mtp_adreno_events *events, struct mtp_source *source,
                              struct mtp_adreno_meter *meter, bool gpu_worked);
/* Marks the meter's counters as having no value. */
void mtp_adreno_events_lock(const struct mtp_adreno_events *events, struct mtp_source *source);

#endif
