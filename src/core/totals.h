/* A session as one list of running totals, which is what a marker reads.
 *
 * Each row gives MTP_ROW_TOTALS of them, in the order of link/protocol.h. Then each counter of each source
 * gives MTP_COUNTER_TOTALS. The list is as long as what is open makes it. */
#ifndef MTP_CORE_TOTALS_H
#define MTP_CORE_TOTALS_H

#include "core/window.h"
#include "link/exchange.h"

/* A row or a counter of a session: its source's window, and its index in that source. */
struct mtp_place {
    struct mtp_window *window;
    size_t index;
};

enum mtp_counter_total {
    MTP_COUNTER_COUNT,
    MTP_COUNTER_ENABLED_NS,
    MTP_COUNTER_RUNNING_NS,
    MTP_COUNTER_LOSSES,
    MTP_COUNTER_TOTALS,
};

enum mtp_total_unit {
    MTP_UNIT_BYTES,
    MTP_UNIT_EVENTS,
    MTP_UNIT_NANOSECONDS,
    MTP_UNIT_INCIDENTS,
    MTP_UNIT_LEVEL, /* the exception: a present value, such as a clock rate */
};

/* How a marker comes by a total. */
enum mtp_way {
    MTP_BY_ASKING,
    MTP_BY_PERF_GROUPS,
    MTP_BY_KGSL,
    MTP_LATE, /* it is looked up afterwards, by time */
};

struct mtp_total {
    enum mtp_total_unit unit;
    enum mtp_way way;
    struct mtp_shared_source *shared;
    const uint64_t *value; /* inside the source, and under its lock */
};

struct mtp_total_list {
    struct mtp_total *items;
    size_t count, row_count;
    bool lacks_counters; /* there were too many of them for a marker */
    struct mtp_link_totals link;
};

/* False when out of memory. The list must stay where it is. */
bool mtp_total_list_make(struct mtp_total_list *list, struct mtp_window *const *windows, size_t window_count);
void mtp_total_list_free(struct mtp_total_list *list);
/* Where a source's counters start in the list; its `count` if they are not in it. */
size_t mtp_total_list_counters(const struct mtp_total_list *list, const struct mtp_shared_source *shared);

/* Updates the totals that `reads`, a set of enum mtp_reads, covers. */
void mtp_total_list_read(const struct mtp_total_list *list, unsigned reads, uint64_t *totals);
/* Reads each source that markers read for themselves, unless that has been done since `time_ns`. */
void mtp_total_list_check(const struct mtp_total_list *list, uint64_t time_ns);
/* Gives the marker its late totals, and takes away those that cannot be trusted. Until it is known what
 * happened up to the marker's time, it returns false or, with `anyway`, leaves those rows with no reading. */
bool mtp_total_list_complete(const struct mtp_total_list *list, struct mtp_marker *marker, bool anyway);
/* The incidents of a row that fell between two complete markers. */
struct mtp_note_set mtp_total_list_incidents(const struct mtp_total_list *list, size_t row,
                                             const struct mtp_marker *begin, const struct mtp_marker *end);

#endif
