/* What the GPU is doing, from its raw counters. */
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
    struct panel_item items[MAX_PANEL_ITEMS];
    size_t count;
};

/* The panels' events that these sources offer on this device. `events` has room for MAX_PANEL_ITEMS. */
size_t panels_choose_events(const char *sources, struct mtp_event_request *events);
/* From the session's lap. */
void panels_update(struct panels *panels, struct mtp_session *session);

#endif
