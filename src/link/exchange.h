/* memtraffic's side of the exchange: a thread that reads the totals when a marker asks, and now and then
 * those that markers read for themselves. */
#ifndef MTP_LINK_EXCHANGE_H
#define MTP_LINK_EXCHANGE_H

#include "link/protocol.h"

#include <pthread.h>

enum mtp_reads {
    MTP_READS_PERIODIC = 1, /* the sources that markers read for themselves, which dates their incidents */
    MTP_READS_ASKED = 2,    /* all that a marker does not take from perf groups */
    MTP_READS_PERF = 4,
};

/* What the link needs of a session. */
struct mtp_link_totals {
    struct mtp_link_welcome welcome;
    const struct mtp_direct_group *groups;
    /* From any thread: updates those words of `reading` that `reads` covers. False once the groups have
     * stopped counting. */
    bool (*read)(void *user, unsigned reads, uint64_t *reading);
    /* Has the baseline kept up to date from now on; NULL ends that. */
    void (*share_kgsl)(void *user, struct mtp_kgsl_baseline *baseline);
    void *user;
};

/* All zero until it is started. */
struct mtp_exchange_thread {
    const struct mtp_link_totals *totals;
    struct mtp_link_exchange *exchange;
    int fd;
    uint64_t *reading;
    pthread_t thread;
    atomic_bool stopping;
};

/* Does nothing if it runs already. */
bool mtp_exchange_start(struct mtp_exchange_thread *self, const struct mtp_link_totals *totals);
void mtp_exchange_stop(struct mtp_exchange_thread *self);

#endif
