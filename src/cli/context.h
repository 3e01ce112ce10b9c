/* Events that explain a run's bytes, such as the memory's clock. They have a session of their own, so that no
 * marker waits for them. */
#ifndef MTP_CLI_CONTEXT_H
#define MTP_CLI_CONTEXT_H

#include "core/session.h"

/* A running session, or NULL: if the device shows none, if `request` picks its own events, or under the
 * model. */
struct mtp_session *context_begin(const struct mtp_session *measured, const struct mtp_request *request);
/* It takes NULL too. */
void context_end(struct mtp_session *context);

#endif
