/* All the instances of one region name: pairs their ends, and keeps their statistics. */
#ifndef MTP_CORE_REGIONS_TALLY_H
#define MTP_CORE_REGIONS_TALLY_H

#include "core/regions/marker_event.h"

struct mtp_instance {
    const char *name;
    int32_t pid, tid;
    uint64_t start_ns;
    /* The rest is for a finished one. */
    bool finished;
    uint64_t end_ns;
    uint32_t read_rows;
    uint64_t from[MTP_MAX_ROWS][MTP_DIRECTIONS], bytes[MTP_MAX_ROWS][MTP_DIRECTIONS];
};

typedef void mtp_instance_fn(const struct mtp_instance *instance, void *user);

struct mtp_region_summary {
    const char *name;
    uint64_t count, unfinished;
    uint64_t duration_ns, median_ns;
    uint64_t read_cost_ns; /* at one end, on average */
};

struct mtp_region_figure {
    struct mtp_figure figure; /* with the doubts of the whole run, and only the region's own notes */
    uint64_t median_bytes, p95_bytes, max_bytes;
    bool too_short;
};

struct mtp_tally;

/* NULL when out of memory. */
struct mtp_tally *mtp_tally_create(const char *name, size_t rows);
void mtp_tally_destroy(struct mtp_tally *tally);
const char *mtp_tally_name(const struct mtp_tally *tally);

/* False when out of memory. */
bool mtp_tally_begin(struct mtp_tally *tally, const struct mtp_marker_event *event);
/* False if no such instance is open. */
bool mtp_tally_end(struct mtp_tally *tally, const struct mtp_marker_event *event,
                   struct mtp_instance *instance);

void mtp_tally_each_open(const struct mtp_tally *tally, mtp_instance_fn *visit, void *user);
void mtp_tally_summary(const struct mtp_tally *tally, struct mtp_region_summary *summary);
/* On entry, result->figure is the row's figure for the whole run. */
void mtp_tally_figure(const struct mtp_tally *tally, size_t row, struct mtp_region_figure *result);

#endif
