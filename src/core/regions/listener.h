/* The regions of a session in the marked program itself. */
#ifndef MTP_CORE_REGIONS_LISTENER_H
#define MTP_CORE_REGIONS_LISTENER_H

#include "core/regions/tally.h"

struct mtp_listener;

/* NULL when out of memory. */
struct mtp_listener *mtp_listener_create(struct mtp_session *session);
/* NULL is ignored. */
void mtp_listener_destroy(struct mtp_listener *listener);

/* A window runs: reset, attach, detach, and finish once the session has stopped. */
void mtp_listener_reset(struct mtp_listener *listener);
void mtp_listener_attach(struct mtp_listener *listener);
void mtp_listener_detach(struct mtp_listener *listener);
void mtp_listener_finish(struct mtp_listener *listener);

/* MTP_E_RANGE past the last region, or MTP_E_LIMIT if there were more names than could be kept. */
int mtp_listener_region(struct mtp_listener *listener, size_t region, size_t row,
                        struct mtp_region_summary *summary, struct mtp_region_figure *figure);

/* Reads each attached session's sources into the event, and books it there. */
void mtp_listeners_notify(struct mtp_marker_event *event);
void mtp_listeners_forget_parent(void);

#endif
