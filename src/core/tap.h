/* An open source with its lock and its polling thread.
 *
 * Sessions of one process that ask for the same thing share a tap: a phone may have only two counters,
 * panfrost allows one reader, and some Mali drivers lose counts whenever another reader starts. */
#ifndef MTP_CORE_TAP_H
#define MTP_CORE_TAP_H

#include "os/ticker.h"
#include "sources/source.h"

struct mtp_tap {
    pthread_mutex_t lock; /* over whatever in the source `read` can change */
    struct mtp_source source;

    struct mtp_tap *next_shared;
    enum mtp_target_kind target;
    bool unlock;
    unsigned holders;

    pthread_mutex_t polling_lock;
    unsigned running_sessions;
    struct mtp_ticker poller;
};

int mtp_tap_open(const struct mtp_source_ops *ops, const struct mtp_request *request, struct mtp_tap **tap,
                 struct mtp_error *err);
void mtp_tap_close(struct mtp_tap *tap);

/* A source that needs polling is polled from the first resume to the last pause. */
int mtp_tap_resume(struct mtp_tap *tap, struct mtp_error *err);
void mtp_tap_pause(struct mtp_tap *tap);
/* With the lock held. Tries twice, since the ends of a window cannot be read later. */
int mtp_tap_read(struct mtp_tap *tap, struct mtp_error *err);

/* Rises in a forked child, where everything of the parent's must be left alone. */
unsigned mtp_fork_generation(void);

#endif
