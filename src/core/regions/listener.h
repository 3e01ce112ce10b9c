/* The regions of a session in the marked program itself. */
#ifndef MTP_CORE_REGIONS_LISTENER_H
#define MTP_CORE_REGIONS_LISTENER_H

#include "core/regions/table.h"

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

/* The table, with every marker counted that can be. Markers wait until it is unlocked. */
struct mtp_region_table *mtp_listener_lock(struct mtp_listener *listener);
void mtp_listener_unlock(struct mtp_listener *listener);

#endif
