/* When a row's incidents happened, so that only the instances and time ranges that they fell in are marked.
 */
#ifndef MTP_CORE_INCIDENTS_H
#define MTP_CORE_INCIDENTS_H

#include "sources/source.h"

/* It happened after one read of the source and no later than another. */
struct mtp_incident {
    enum mtp_note_code code;
    uint64_t from_ns, to_ns;
};

/* All zero is empty. When it is full, a note's two oldest spans become one, which only marks more. */
struct mtp_incident_log {
    struct mtp_totals logged;
    uint64_t delivered_ns;      /* of a late row: how far its data had come */
    _Atomic uint64_t latest_ns; /* the end of the newest span */
    size_t count;
    struct mtp_incident spans[4 * MTP_MAX_NOTES];
};

/* After a read. A shortfall in the time that was counted is logged as `multiplexed`. */
void mtp_incident_log_update(struct mtp_incident_log *log, const struct mtp_row *row, uint64_t from_ns,
                             uint64_t to_ns);
/* After `settle`, whose incidents may concern any time. */
void mtp_incident_log_leave_undated(struct mtp_incident_log *log, struct mtp_row *row);

/* Adds the codes of those that may have happened between the two times. */
void mtp_incident_log_find(const struct mtp_incident_log *log, uint64_t from_ns, uint64_t to_ns,
                           struct mtp_note_set *codes);
/* The next span from `*cursor` on that ends after `after_ns`. */
bool mtp_incident_log_next(const struct mtp_incident_log *log, uint64_t after_ns, size_t *cursor,
                           struct mtp_incident *incident);

#endif
