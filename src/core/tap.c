#include "core/tap.h"

#include <stdlib.h>
#include <string.h>

static pthread_mutex_t sharing_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mtp_tap *shared_taps;
static unsigned generation;

static void forget_parent(void)
{
    pthread_mutex_init(&sharing_lock, NULL);
    shared_taps = NULL;
    generation++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

unsigned mtp_fork_generation(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return generation;
}

static bool is_shareable(const struct mtp_request *request)
{
    return (request->target == MTP_TARGET_SELF || request->target == MTP_TARGET_SYSTEM) &&
           !request->command && !request->event_count && !request->per_core && !request->per_thread &&
           !request->no_inherit && mtp_cpuset_count(&request->cpus) == 0;
}

static struct mtp_tap *find_shared(const struct mtp_source_ops *ops, const struct mtp_request *request)
{
    /* Only the CPU's counters depend on the target. */
    bool any_target = strcmp(ops->engine, "cpu") != 0;
    for (struct mtp_tap *tap = shared_taps; tap; tap = tap->next_shared)
        if (tap->source.ops == ops && (any_target || tap->target == request->target) &&
            (tap->unlock || !request->unlock))
            return tap;
    return NULL;
}

static struct mtp_tap *open_new(const struct mtp_source_ops *ops, const struct mtp_request *request,
                                struct mtp_error *err)
{
    struct mtp_tap *tap = calloc(1, sizeof *tap);
    if (!tap) {
        mtp_fail_memory(err);
        return NULL;
    }
    if (mtp_source_open(&tap->source, ops, request, err)) {
        free(tap);
        return NULL;
    }
    pthread_mutex_init(&tap->lock, NULL);
    pthread_mutex_init(&tap->polling_lock, NULL);
    tap->target = request->target;
    tap->unlock = request->unlock;
    if (is_shareable(request)) {
        tap->next_shared = shared_taps;
        shared_taps = tap;
    }
    return tap;
}

int mtp_tap_open(const struct mtp_source_ops *ops, const struct mtp_request *request, struct mtp_tap **tap,
                 struct mtp_error *err)
{
    pthread_mutex_lock(&sharing_lock);
    *tap = is_shareable(request) ? find_shared(ops, request) : NULL;
    if (!*tap)
        *tap = open_new(ops, request, err);
    if (*tap)
        (*tap)->holders++;
    pthread_mutex_unlock(&sharing_lock);
    return *tap ? 0 : err->code;
}

void mtp_tap_close(struct mtp_tap *tap)
{
    pthread_mutex_lock(&sharing_lock);
    if (--tap->holders == 0) {
        struct mtp_tap **link = &shared_taps;
        while (*link && *link != tap)
            link = &(*link)->next_shared;
        if (*link)
            *link = tap->next_shared;
        mtp_source_close(&tap->source);
        pthread_mutex_destroy(&tap->lock);
        pthread_mutex_destroy(&tap->polling_lock);
        free(tap);
    }
    pthread_mutex_unlock(&sharing_lock);
}

/* A poll that fails needs no report: the source raises an incident if counts were lost. */
static void poll_source(void *user)
{
    struct mtp_tap *tap = user;
    struct mtp_error ignored;
    pthread_mutex_lock(&tap->lock);
    tap->source.ops->read(&tap->source, &ignored);
    pthread_mutex_unlock(&tap->lock);
}

int mtp_tap_resume(struct mtp_tap *tap, struct mtp_error *err)
{
    if (!tap->source.poll_ns)
        return 0;
    pthread_mutex_lock(&tap->polling_lock);
    int rc =
        tap->running_sessions ? 0 : mtp_ticker_start(&tap->poller, tap->source.poll_ns, poll_source, tap);
    tap->running_sessions += rc == 0;
    pthread_mutex_unlock(&tap->polling_lock);
    return rc ? mtp_fail_errno(err, rc, "cannot start the thread that polls %s", tap->source.ops->name) : 0;
}

void mtp_tap_pause(struct mtp_tap *tap)
{
    if (!tap->source.poll_ns)
        return;
    pthread_mutex_lock(&tap->polling_lock);
    if (--tap->running_sessions == 0)
        mtp_ticker_stop(&tap->poller);
    pthread_mutex_unlock(&tap->polling_lock);
}

int mtp_tap_read(struct mtp_tap *tap, struct mtp_error *err)
{
    int rc = tap->source.ops->read(&tap->source, err);
    return rc ? tap->source.ops->read(&tap->source, err) : 0;
}
