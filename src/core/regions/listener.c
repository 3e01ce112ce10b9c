#include "core/regions/listener.h"

#include "core/session_state.h"
#include "link/direct.h"
#include "link/markers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORDS_ON_STACK = 128
};

struct mtp_listener {
    struct mtp_listener *next;
    pthread_mutex_t lock; /* over the table */
    struct mtp_region_table table;
    _Atomic uint64_t due_ns; /* when a marker should next read the sources for their incidents */
};

/* While the list is wanted, markers wait at the gate, so that a stream of them cannot starve a start or a
 * stop. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t list_lock = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool list_wanted;
static struct mtp_listener *attached;

static void forget_parent(void)
{
    pthread_mutex_init(&gate, NULL);
    pthread_rwlock_init(&list_lock, NULL);
    list_wanted = false;
    attached = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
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
    struct mtp_listener *listener = calloc(1, sizeof *listener);
    if (listener) {
        listener->table.session = session;
        pthread_mutex_init(&listener->lock, NULL);
    }
    return listener;
}

void mtp_listener_destroy(struct mtp_listener *listener)
{
    if (!listener)
        return;
    mtp_region_table_clear(&listener->table);
    pthread_mutex_destroy(&listener->lock);
    free(listener);
}

void mtp_listener_reset(struct mtp_listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    mtp_region_table_clear(&listener->table);
    listener->due_ns = 0;
    pthread_mutex_unlock(&listener->lock);
}

/* The CPU's descriptors stand for all: a program that closes some that it does not know of closes every one.
 */
static bool has_its_descriptors(const struct mtp_session *session)
{
    const struct mtp_link_totals *link = &session->totals.link;
    _Atomic uint64_t never_checked = 0;
    bool intact =
        !(session->window_count && session->windows[0]->shared->abandoned) &&
        mtp_direct_groups_are_safe(link->groups, link->welcome.group_count, UINT64_MAX, &never_checked);
    for (size_t i = 0; !intact && i < session->window_count; i++)
        session->windows[i]->shared->abandoned = true;
    return intact;
}

/* There is no thread to date the sources' incidents, so now and then a marker does. It is done before the
 * marker's own reads, so that what went wrong before an instance is not held against it. */
static void check_sources(struct mtp_listener *listener)
{
    uint64_t now_ns = mtp_now_ns();
    if (now_ns < listener->due_ns || pthread_mutex_trylock(&listener->lock))
        return;
    mtp_total_list_check(&listener->table.session->totals, now_ns);
    mtp_region_table_catch_up(&listener->table, false);
    listener->due_ns = mtp_now_ns() + MTP_LINK_PERIOD_NS;
    pthread_mutex_unlock(&listener->lock);
}

static void read_marker(const struct mtp_total_list *list, struct mtp_marker *marker, bool safe)
{
    memset(marker->totals, 0xff, list->count * sizeof marker->totals[0]);
    marker->thread = (uint64_t)marker->tid;
    marker->before_ns = mtp_now_ns();
    mtp_total_list_read(list, MTP_READS_ASKED | (safe ? MTP_READS_PERF : 0), marker->totals);
    marker->after_ns = mtp_now_ns();
}

static void tell(struct mtp_listener *listener, const struct mtp_marker *paired, const char *name)
{
    const struct mtp_total_list *list = &listener->table.session->totals;
    uint64_t on_stack[WORDS_ON_STACK];
    size_t size = sizeof *paired + list->count * sizeof paired->totals[0];
    struct mtp_marker *marker = size <= sizeof on_stack ? (void *)on_stack : malloc(size);
    bool safe = has_its_descriptors(listener->table.session);
    if (paired->begins)
        check_sources(listener);
    if (marker) {
        *marker = *paired;
        read_marker(list, marker, safe);
    }
    pthread_mutex_lock(&listener->lock);
    mtp_region_table_add(&listener->table, marker, name);
    pthread_mutex_unlock(&listener->lock);
    if (size > sizeof on_stack)
        free(marker);
}

/* A source's read could be where the thread is cancelled, with our locks held. Android cancels no thread. */
static int set_cancellable(int state)
{
#ifdef PTHREAD_CANCELED
    pthread_setcancelstate(state < 0 ? PTHREAD_CANCEL_DISABLE : state, &state);
#endif
    return state;
}

static void tell_all(const struct mtp_marker *marker, const char *name)
{
    int cancellable = set_cancellable(-1);
    if (atomic_load_explicit(&list_wanted, memory_order_relaxed)) {
        pthread_mutex_lock(&gate);
        pthread_mutex_unlock(&gate);
    }
    pthread_rwlock_rdlock(&list_lock);
    for (struct mtp_listener *listener = attached; listener; listener = listener->next)
        tell(listener, marker, name);
    pthread_rwlock_unlock(&list_lock);
    set_cancellable(cancellable);
}

void mtp_listener_attach(struct mtp_listener *listener)
{
    lock_list();
    listener->next = attached;
    attached = listener;
    mtp_markers_set_listener(tell_all);
    unlock_list();
}

void mtp_listener_detach(struct mtp_listener *listener)
{
    lock_list();
    struct mtp_listener **link = &attached;
    while (*link != listener)
        link = &(*link)->next;
    *link = listener->next;
    mtp_markers_set_listener(attached ? tell_all : NULL);
    unlock_list();
}

void mtp_listener_finish(struct mtp_listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    mtp_region_table_catch_up(&listener->table, true);
    pthread_mutex_unlock(&listener->lock);
}

struct mtp_region_table *mtp_listener_lock(struct mtp_listener *listener)
{
    pthread_mutex_lock(&listener->lock);
    mtp_session_sample(listener->table.session);
    mtp_region_table_catch_up(&listener->table, false);
    return &listener->table;
}

void mtp_listener_unlock(struct mtp_listener *listener)
{
    pthread_mutex_unlock(&listener->lock);
}
