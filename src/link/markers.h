/* mtp_region_begin, mtp_region_end and mtp_mark report over the link, and to this process's own sessions. */
#ifndef MTP_LINK_MARKERS_H
#define MTP_LINK_MARKERS_H

#include "link/protocol.h"

/* It gets a marker with no times and no totals. Both serial numbers are 0 for one that was lost. */
typedef void mtp_marker_listener(const struct mtp_marker *marker, const char *name);

/* From one thread at a time. NULL when no session runs. A forked child starts with none. */
void mtp_markers_set_listener(mtp_marker_listener *listener);

#endif
