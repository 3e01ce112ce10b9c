/* A thread that calls a function at a steady period, and stops at once when told to. */
#ifndef MTP_OS_TICKER_H
#define MTP_OS_TICKER_H

#include "os/base.h"

#include <pthread.h>

struct mtp_ticker {
    void (*tick)(void *user);
    void *user;
    uint64_t period_ns;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool running;
};

/* The first time after `now_ns` on the grid of `due_ns`: a late tick neither shifts the rest nor causes a
 * burst. */
static inline uint64_t mtp_next_tick(uint64_t due_ns, uint64_t period_ns, uint64_t now_ns)
{
    return due_ns + (mtp_rise(due_ns, now_ns) / MTP_MAX(period_ns, 1) + 1) * period_ns;
}

/* The thread takes none of the program's signals. 0 or negative errno. */
int mtp_ticker_start(struct mtp_ticker *ticker, uint64_t period_ns, void (*tick)(void *user), void *user);
/* Waits for a call that is under way. Does nothing to a zeroed or stopped ticker. */
void mtp_ticker_stop(struct mtp_ticker *ticker);

#endif
