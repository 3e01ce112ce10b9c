/* A session's regions, by name. A marker waits here until it is known what happened to the sources up to its
 * time. Not thread-safe. */
#ifndef MTP_CORE_REGIONS_TABLE_H
#define MTP_CORE_REGIONS_TABLE_H

#include "core/regions/stats.h"

#define MTP_MAX_OPEN_REGIONS 65536 /* over all threads and processes */

struct mtp_skip {
    char region[MTP_MAX_REGION_NAME + 1]; /* empty: each region that has none of its own */
    uint64_t count;
};

/* Zero it, and set the first part. */
struct mtp_region_table {
    struct mtp_session *session;
    const struct mtp_skip *skips;
    size_t skip_count;
    void (*on_instance)(const struct mtp_instance *instance, void *user); /* or NULL */
    void *user;

    struct mtp_region_stats **regions; /* in order of first use */
    size_t count;
    uint16_t *by_name; /* a hash table of indexes + 1 */
    size_t open_count;
    struct mtp_instance instance;
    uint64_t *waiting;
    size_t first_waiting, end_waiting, waiting_capacity;
    uint64_t arrivals;
    bool out_of_order;
    uint64_t unnamed; /* instances past MTP_MAX_REGIONS names */
    uint64_t lost;    /* losses of markers that could have belonged to any region */
};

/* A NULL marker is one that was lost. */
void mtp_region_table_add(struct mtp_region_table *table, const struct mtp_marker *marker, const char *name);
/* Counts the waiting markers that are complete. After the session's stop, `all` counts the rest too. */
void mtp_region_table_catch_up(struct mtp_region_table *table, bool all);
/* Empties it for another window. */
void mtp_region_table_clear(struct mtp_region_table *table);

bool mtp_region_table_has(const struct mtp_region_table *table, const char *name);
void mtp_region_table_figure(const struct mtp_region_table *table, size_t region, size_t row,
                             struct mtp_region_figure *result);
/* As mtp_session_count, over all of a region's instances or over one. */
bool mtp_region_table_count(const struct mtp_region_table *table, size_t region, size_t event,
                            struct mtp_count *count);
bool mtp_instance_count(struct mtp_session *session, const struct mtp_instance *instance, size_t event,
                        struct mtp_count *count);

#endif
