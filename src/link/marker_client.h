/* How a marker comes by the session's totals and sends them. It needs none of the session's code. */
#ifndef MTP_LINK_MARKER_CLIENT_H
#define MTP_LINK_MARKER_CLIENT_H

#include "link/client.h"

/* From one thread, at any time. A forked child calls it again, and goes on with its parent's address and
 * descriptors. 0 or negative errno: -EMFILE and -EAGAIN are worth another try. */
int mtp_link_connect_for_markers(const char *address);
/* The size of a struct mtp_marker with all its totals, once connected. */
size_t mtp_link_marker_size(void);
/* Before a thread's first marker. */
void mtp_link_introduce_thread(int32_t tid);

/* Sets the marker's times and totals; its `ends` says which way round to read. False once memtraffic has
 * gone. */
bool mtp_link_read(struct mtp_marker *marker);
/* It may come any time after the read. It waits for room, since a marker that is dropped spoils figures. */
bool mtp_link_send_marker(const struct mtp_marker *marker, const char *name);
/* For a marker that could not be sent, by a process that memtraffic has welcomed, or by its child. */
void mtp_link_count_lost_marker(void);

#endif
