/* CSF drivers before 1.30 drop every reader's counts when one starts or stops, and leave no sign of it. So
 * the readers that memtraffic opens, in any process, tell each other. */
#ifndef MTP_SOURCES_MALI_PEERS_H
#define MTP_SOURCES_MALI_PEERS_H

#include "os/base.h"

struct mtp_mali_peers {
    bool joined;
    uint64_t gpu; /* names the mailboxes of this GPU's readers */
    int mailbox, sender;
    unsigned seat, seats_taken; /* the second has a bit for each, as at the last look */
};

/* Where sockets are refused, or all seats are taken, this reader neither hears nor is heard. */
void mtp_mali_peers_join(struct mtp_mali_peers *peers, const char *node);
/* Call it on both sides of a start or stop, since a peer may look at any moment. */
void mtp_mali_peers_warn(const struct mtp_mali_peers *peers);
/* Whether one has started, stopped or died since the last call. */
bool mtp_mali_peers_changed(struct mtp_mali_peers *peers);
void mtp_mali_peers_leave(struct mtp_mali_peers *peers);

#endif
