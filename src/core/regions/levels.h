/* Reading a session's rows for a marker. Each of these sets the rows that it could read in the event. */
#ifndef MTP_CORE_REGIONS_LEVELS_H
#define MTP_CORE_REGIONS_LEVELS_H

#include "core/regions/marker_event.h"

/* The rows that a marker reads for itself, with no lock. */
struct mtp_direct_plan {
    const struct mtp_direct_group *groups;
    uint32_t group_count;
    uint32_t first_row, row_count;
};

struct mtp_row_kinds {
    struct mtp_direct_plan direct;
    uint32_t served_rows; /* read through their source, on request */
    uint32_t late_rows;   /* looked up afterwards, by time */
};

struct mtp_row_kinds mtp_classify_rows(const struct mtp_session *session);

void mtp_read_direct_levels(const struct mtp_direct_plan *plan, struct mtp_marker_event *event);
void mtp_read_served_levels(struct mtp_session *session, uint32_t rows, struct mtp_marker_event *event);
/* False while the data of some row has not reached the event's time. */
bool mtp_look_up_late_levels(struct mtp_session *session, uint32_t rows, struct mtp_marker_event *event);

#endif
