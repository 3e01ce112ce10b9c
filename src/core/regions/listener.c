#include "core/regions/listener.h"

#include "core/regions/audience.h"
#include "core/regions/ledger.h"
#include "core/regions/levels.h"
#include "core/regions/ring.h"
#include "os/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

struct mtp_listener {
    struct mtp_listener *next;
    struct mtp_session *session;
    struct mtp_row_kinds kinds;
    pthread_mutex_t lock; /* over the ledger and the ring's reading end */
    struct mtp_ledger ledger;
    uint32_t position;
    struct mtp_ring ring; /* takes the events of threads that find the lock held, so that they never wait */
};

/* While the list is wanted, markers wait at the gate, so that a stream of them cannot starve a start or a
 * stop. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t list_lock = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool list_wanted;
static struct mtp_listener *attached;

void mtp_listeners_forget_parent(void)
{
    pthread_mutex_init(&gate, NULL);
    pthread_rwlock_init(&list_lock, NULL);
    list_wanted = false;
    attached = NULL;
}

static void lock_list(void)
{
    pthread_mutex_lock(&gate);
    atomic_store_explicit(&list_wanted, true, memory_order_relaxed);
    pthread_rwlock_wrlock(&list_lock);
}

static void unlock_list(void)
{
    pthread_rwlock_unlock(&list_lock);
    atomic_store_explicit(&list_wanted, false, memory_order_relaxed);
    pthread_mutex_unlock(&gate);
}

struct mtp_listener *mtp_listener_create(struct mtp_session *session)
{
    mtp_audience_watch_forks();
    struct mtp_listener *listener = calloc(1, sizeof *listener);
    if (listener) {
        listener->session = listener->ledger.session = session;
        listener->kinds = mtp_classify_rows(session);
        pthread_mutex_init(&listener->lock, NULL);
    }
    return listener;
}

void mtp_listener_destroy(struct mtp_listener *listener)
{
    if (!listener)
        return;
    mtp_ledger_clear(&listener->ledger);
    pthread_mutex_destroy(&listener->lock);
    free(listener);
}

void mtp_listener_reset(struct mtp_listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    mtp_ledger_clear(&listener->ledger);
    pthread_mutex_unlock(&listener->lock);
}

void mtp_listener_attach(struct mtp_listener *listener)
{
    lock_list();
    listener->next = attached;
    attached = listener;
    mtp_audience_set(MTP_AUDIENCE_SESSIONS, true);
    unlock_list();
}

void mtp_listener_detach(struct mtp_listener *listener)
{
    lock_list();
    struct mtp_listener **link = &attached;
    while (*link != listener)
        link = &(*link)->next;
    *link = listener->next;
    mtp_audience_set(MTP_AUDIENCE_SESSIONS, attached != NULL);
    unlock_list();
}

/* With the lock held. Returns whether the ring is now empty. */
static bool drain(struct mtp_listener *listener)
{
    struct mtp_marker_event event;
    size_t rows = mtp_session_source_count(listener->session);
    for (size_t i = 0;
         i < MTP_RING_SLOTS && mtp_ring_pop(&listener->ring, &listener->position, false, rows, &event); i++)
        mtp_ledger_add(&listener->ledger, &event);
    mtp_ledger_catch_up(&listener->ledger, false);
    return atomic_load(&listener->ring.claimed) == listener->position;
}

void mtp_listener_finish(struct mtp_listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    drain(listener);
    mtp_ledger_catch_up(&listener->ledger, true);
    pthread_mutex_unlock(&listener->lock);
}

int mtp_listener_region(struct mtp_listener *listener, size_t region, size_t row,
                        struct mtp_region_summary *summary, struct mtp_region_figure *figure)
{
    pthread_mutex_lock(&listener->lock);
    drain(listener);
    int rc = region < listener->ledger.count ? 0 : listener->ledger.unnamed ? MTP_E_LIMIT : MTP_E_RANGE;
    if (rc == 0) {
        mtp_tally_summary(listener->ledger.tallies[region], summary);
        mtp_ledger_figure(&listener->ledger, region, row, figure);
    }
    pthread_mutex_unlock(&listener->lock);
    return rc;
}

static void deliver(struct mtp_listener *listener, struct mtp_marker_event *event)
{
    for (;;) {
        bool booked = false;
        if (pthread_mutex_trylock(&listener->lock) == 0) {
            /* This thread's earlier events may still be in the ring, and must come first. */
            booked = drain(listener);
            if (booked)
                mtp_ledger_add(&listener->ledger, event);
            pthread_mutex_unlock(&listener->lock);
        }
        uint32_t number;
        if (booked ||
            mtp_ring_push(&listener->ring, event, mtp_session_source_count(listener->session), &number))
            return;
        sched_yield();
    }
}

void mtp_listeners_notify(struct mtp_marker_event *event)
{
    if (atomic_load_explicit(&list_wanted, memory_order_relaxed)) {
        pthread_mutex_lock(&gate);
        pthread_mutex_unlock(&gate);
    }
    pthread_rwlock_rdlock(&list_lock);
    for (struct mtp_listener *listener = attached; listener; listener = listener->next) {
        event->read_rows = 0;
        event->before_ns = mtp_now_ns();
        mtp_read_direct_levels(&listener->kinds.direct, event);
        mtp_read_served_levels(listener->session, listener->kinds.served_rows, event);
        event->after_ns = mtp_now_ns();
        deliver(listener, event);
    }
    pthread_rwlock_unlock(&list_lock);
}
