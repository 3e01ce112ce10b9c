/* What the hardware is doing, from the raw events that each source picks for it. */
#ifndef MTP_CLI_TOP_PANELS_H
#define MTP_CLI_TOP_PANELS_H

#include "core/session.h"
#include "os/size.h"

#define MAX_PANEL_ITEMS 96

struct panel_item {
    const char *panel, *label;
    struct mtp_label value;
    double share; /* of its panel, from 0 to 1, if that is a histogram; else negative */
};

/* The items of a panel are neighbours. */
struct panels {
    const struct mtp_panel_row *rows[MAX_PANEL_ITEMS];
    size_t row_count;
    struct panel_item items[MAX_PANEL_ITEMS];
    size_t count;
};

/* Takes the rows that these sources offer on this device, and puts the event of each in `events`. */
void panels_choose(struct panels *panels, const char *sources, struct mtp_event_request *events);
/* From the session's lap. */
void panels_update(struct panels *panels, struct mtp_session *session);

#endif
