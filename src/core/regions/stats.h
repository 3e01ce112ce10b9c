/* All the instances of one region name: pairs their ends, and keeps their statistics. */
#ifndef MTP_CORE_REGIONS_STATS_H
#define MTP_CORE_REGIONS_STATS_H

#include "core/regions/distribution.h"
#include "core/totals.h"

enum mtp_instance_state {
    MTP_UNFINISHED,
    MTP_FINISHED,
    MTP_SKIPPED, /* it finished, but was warm-up */
};

/* The caller gives it room for `rises` and `incidents`. */
struct mtp_instance {
    const char *name;
    enum mtp_instance_state state;
    int32_t pid, tid;
    uint64_t start_ns, end_ns;
    /* For a finished one, in the order of the session's totals. A row or a counter that has no figure has
     * MTP_NO_READING as its first rise, and a level has its value at the end. */
    const uint64_t *from;
    uint64_t *rises;
    struct mtp_note_set *incidents; /* for each row */
};

struct mtp_region_summary {
    const char *name;
    uint64_t count, unfinished, skipped;
    uint64_t duration_ns;
    struct mtp_estimate time_ns[MTP_STATISTICS]; /* of one instance */
    uint64_t read_cost_ns;                       /* at one end, on average */
};

/* Bytes of one instance. */
struct mtp_per_instance {
    struct mtp_estimate of[MTP_DIRECTIONS][MTP_STATISTICS];
};

/* The most that any of its percentiles is off, as a fraction. */
double mtp_percentile_error(const struct mtp_per_instance *per_instance);

struct mtp_region_figure {
    struct mtp_figure figure; /* its notes are those that the region adds to its source's standing ones */
    struct mtp_per_instance per_instance;
    bool too_short;
};

struct mtp_region_stats;

/* The first `skip` instances to begin are warm-up. NULL when out of memory. */
struct mtp_region_stats *mtp_region_stats_create(const char *name, const struct mtp_total_list *totals,
                                                 uint64_t skip);
void mtp_region_stats_destroy(struct mtp_region_stats *stats);
const char *mtp_region_stats_name(const struct mtp_region_stats *stats);

/* False when out of memory. */
bool mtp_region_stats_begin(struct mtp_region_stats *stats, const struct mtp_marker *marker);
/* False if no such instance is open. The instance lasts until the next call. */
bool mtp_region_stats_end(struct mtp_region_stats *stats, const struct mtp_marker *marker,
                          struct mtp_instance *instance);

/* False past the last. */
bool mtp_region_stats_unfinished(const struct mtp_region_stats *stats, size_t index,
                                 struct mtp_instance *instance);
/* A process, other than `except`, with an instance that had outlasted every finished one by `end_ns`; or 0.
 * The one that the last of a series of marks begins is never meant to end. */
pid_t mtp_region_stats_abandoned_by(const struct mtp_region_stats *stats, pid_t except, uint64_t end_ns);
void mtp_region_stats_summary(struct mtp_region_stats *stats, struct mtp_region_summary *summary);
/* `whole` is the row's figure for the whole run. */
void mtp_region_stats_figure(struct mtp_region_stats *stats, size_t row, const struct mtp_figure *whole,
                             struct mtp_region_figure *result);
/* A counter's total over all instances, or a level's mean. `unread` is how many instances it lacks. */
uint64_t mtp_region_stats_total(const struct mtp_region_stats *stats, size_t total, uint64_t *unread);

#endif
