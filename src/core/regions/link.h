/* The marked program's end of the link to `memtraffic stat` or `record`. */
#ifndef MTP_CORE_REGIONS_LINK_H
#define MTP_CORE_REGIONS_LINK_H

#include "core/regions/marker_event.h"

/* False unless memtraffic started this program and takes the call. */
bool mtp_link_connect(void);
/* Reads the sources into the event and sends it. False once memtraffic has gone. */
bool mtp_link_report(struct mtp_marker_event *event);
/* A forked child makes a link of its own. */
void mtp_link_forget_parent(void);

#endif
