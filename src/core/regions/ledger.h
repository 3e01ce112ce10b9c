/* A session's regions, by name. Events wait here for sources that deliver late. Not thread-safe. */
#ifndef MTP_CORE_REGIONS_LEDGER_H
#define MTP_CORE_REGIONS_LEDGER_H

#include "core/regions/tally.h"

#define MTP_MAX_OPEN_REGIONS 65536 /* over all threads and processes */

/* Zero it, and set the first three. */
struct mtp_ledger {
    struct mtp_session *session;
    mtp_instance_fn *on_instance; /* or NULL */
    void *user;

    struct mtp_tally **tallies; /* in order of first use */
    size_t count;
    uint16_t *by_name; /* a hash table of indexes + 1 */
    size_t open_count;
    uint32_t late_rows;
    struct mtp_marker_event *waiting;
    size_t first_waiting, waiting_count;
    uint64_t unnamed; /* events past MTP_MAX_REGIONS names */
    uint64_t lost;    /* events that could have belonged to any region */
};

void mtp_ledger_add(struct mtp_ledger *ledger, struct mtp_marker_event *event);
/* Books the waiting events whose data has come. After the session's stop, `all` books the rest too. */
void mtp_ledger_catch_up(struct mtp_ledger *ledger, bool all);
void mtp_ledger_figure(const struct mtp_ledger *ledger, size_t region, size_t row,
                       struct mtp_region_figure *result);
/* Empties it for another window. */
void mtp_ledger_clear(struct mtp_ledger *ledger);

#endif
