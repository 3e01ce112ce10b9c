/* An open source with its lock and its polling thread.
 *
 * Sessions of one process that ask for the same thing share one: a phone may have only two counters,
 * panfrost allows one reader, and some Mali drivers lose counts whenever another reader starts. */
#ifndef MTP_CORE_SHARED_SOURCE_H
#define MTP_CORE_SHARED_SOURCE_H

#include "core/incidents.h"
#include "os/ticker.h"
#include "sources/source.h"

struct mtp_shared_source {
    pthread_mutex_t lock;         /* over whatever in the source `read` can change */
    uint64_t read_ns;             /* when the last read ended */
    _Atomic uint64_t checked_ns;  /* when the last good one began: incidents before that are known */
    _Atomic uint64_t outdated_ns; /* from when its direct groups cannot be trusted, or 0 */
    atomic_bool abandoned; /* the program has closed its descriptors, whose numbers are no longer ours */
    struct mtp_incident_log *incidents;      /* for each row */
    struct mtp_kgsl_baseline *kgsl_baseline; /* where marked programs find its last reading, or NULL */

    struct mtp_shared_source *next_shared;
    enum mtp_target_kind target;
    bool unlock, user_only;
    unsigned holders;

    pthread_mutex_t polling_lock;
    unsigned running_sessions;
    struct mtp_ticker poller;
    struct mtp_source source;
};

int mtp_shared_source_open(const struct mtp_source_ops *ops, const struct mtp_request *request,
                           struct mtp_shared_source **shared, struct mtp_error *err);
void mtp_shared_source_close(struct mtp_shared_source *shared);

/* A source that needs polling is polled from the first resume to the last pause. */
int mtp_shared_source_resume(struct mtp_shared_source *shared, struct mtp_error *err);
void mtp_shared_source_pause(struct mtp_shared_source *shared);
/* These two need the lock. The read tries twice, since the ends of a window cannot be read later. `began_ns`
 * is the latest time that the caller has seen, or 0. */
int mtp_shared_source_read(struct mtp_shared_source *shared, uint64_t began_ns, struct mtp_error *err);
void mtp_shared_source_settle(struct mtp_shared_source *shared, uint64_t stop_ns);

/* Rises in a forked child, where everything of the parent's must be left alone. */
unsigned mtp_fork_generation(void);

#endif
