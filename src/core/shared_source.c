#include "core/shared_source.h"

#include <stdlib.h>
#include <string.h>

static pthread_mutex_t sharing_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mtp_shared_source *shareable;
static unsigned generation;

static void forget_parent(void)
{
    pthread_mutex_init(&sharing_lock, NULL);
    shareable = NULL;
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

static struct mtp_shared_source *find_shared(const struct mtp_source_ops *ops,
                                             const struct mtp_request *request)
{
    bool any_target = !(ops->flags & MTP_SOURCE_FOLLOWS_TARGET);
    for (struct mtp_shared_source *shared = shareable; shared; shared = shared->next_shared)
        if (!shared->abandoned && shared->source.ops == ops &&
            (any_target || (shared->target == request->target && shared->user_only == request->user_only)) &&
            (shared->unlock || !request->unlock))
            return shared;
    return NULL;
}

static struct mtp_shared_source *open_new(const struct mtp_source_ops *ops, const struct mtp_request *request,
                                          struct mtp_error *err)
{
    struct mtp_shared_source *shared = malloc(sizeof *shared);
    if (!shared) {
        mtp_fail_memory(err);
        return NULL;
    }
    memset(shared, 0, offsetof(struct mtp_shared_source, source));
    shared->read_ns = mtp_now_ns();
    int rc = mtp_source_open(&shared->source, ops, request, err);
    if (rc == 0 && !(shared->incidents = calloc(shared->source.row_count + 1, sizeof *shared->incidents))) {
        mtp_source_close(&shared->source);
        rc = mtp_fail_memory(err);
    }
    if (rc) {
        free(shared);
        return NULL;
    }
    pthread_mutex_init(&shared->lock, NULL);
    pthread_mutex_init(&shared->polling_lock, NULL);
    shared->target = request->target;
    shared->unlock = request->unlock;
    shared->user_only = request->user_only;
    if (is_shareable(request)) {
        shared->next_shared = shareable;
        shareable = shared;
    }
    return shared;
}

int mtp_shared_source_open(const struct mtp_source_ops *ops, const struct mtp_request *request,
                           struct mtp_shared_source **shared, struct mtp_error *err)
{
    pthread_mutex_lock(&sharing_lock);
    *shared = is_shareable(request) ? find_shared(ops, request) : NULL;
    if (!*shared)
        *shared = open_new(ops, request, err);
    if (*shared)
        (*shared)->holders++;
    pthread_mutex_unlock(&sharing_lock);
    return *shared ? 0 : err->code;
}

void mtp_shared_source_close(struct mtp_shared_source *shared)
{
    pthread_mutex_lock(&sharing_lock);
    if (--shared->holders == 0) {
        struct mtp_shared_source **link = &shareable;
        while (*link && *link != shared)
            link = &(*link)->next_shared;
        if (*link)
            *link = shared->next_shared;
        if (!shared->abandoned)
            mtp_source_close(&shared->source);
        free(shared->incidents);
        pthread_mutex_destroy(&shared->lock);
        pthread_mutex_destroy(&shared->polling_lock);
        free(shared);
    }
    pthread_mutex_unlock(&sharing_lock);
}

static void publish_kgsl(const struct mtp_shared_source *shared, bool failed)
{
    struct mtp_kgsl_totals last = {.row[MTP_ROW_AS_OF_NS] = shared->read_ns};
    memcpy(last.row, shared->source.rows[0].totals.bytes, sizeof shared->source.rows[0].totals.bytes);
    memcpy(last.values, shared->source.kgsl_values, sizeof last.values);
    if (failed)
        last.row[MTP_TOTAL] = MTP_NO_READING;
    mtp_link_publish(&shared->kgsl_baseline->published, shared->kgsl_baseline->copies, &last, sizeof last);
}

static int read_once(struct mtp_shared_source *shared, uint64_t began_ns, struct mtp_error *err)
{
    struct mtp_source *source = &shared->source;
    int rc = shared->abandoned ? mtp_fail(err, MTP_E_IO, "the program closed the session's descriptors")
                               : source->ops->read(source, err);
    uint64_t previous_ns = shared->read_ns;
    shared->read_ns = mtp_now_ns();
    for (size_t row = 0; row < source->row_count; row++)
        mtp_incident_log_update(&shared->incidents[row], &source->rows[row], previous_ns, shared->read_ns);
    if (source->direct_outdated && !shared->outdated_ns)
        shared->outdated_ns = previous_ns;
    if (rc == 0 && began_ns > shared->checked_ns)
        atomic_store_explicit(&shared->checked_ns, began_ns, memory_order_release);
    if (rc)
        shared->read_ns = previous_ns; /* what the next read finds may date from before this one */
    if (shared->kgsl_baseline)
        publish_kgsl(shared, rc != 0);
    return rc;
}

/* A poll that fails needs no report: the source raises an incident if counts were lost. */
static void poll_source(void *user)
{
    struct mtp_shared_source *shared = user;
    struct mtp_error ignored;
    pthread_mutex_lock(&shared->lock);
    read_once(shared, mtp_now_ns(), &ignored);
    pthread_mutex_unlock(&shared->lock);
}

int mtp_shared_source_resume(struct mtp_shared_source *shared, struct mtp_error *err)
{
    if (!shared->source.poll_ns)
        return 0;
    pthread_mutex_lock(&shared->polling_lock);
    int rc = shared->running_sessions
                 ? 0
                 : mtp_ticker_start(&shared->poller, shared->source.poll_ns, poll_source, shared);
    shared->running_sessions += rc == 0;
    pthread_mutex_unlock(&shared->polling_lock);
    return rc ? mtp_fail_errno(err, rc, "cannot start the thread that polls %s", shared->source.ops->name)
              : 0;
}

void mtp_shared_source_pause(struct mtp_shared_source *shared)
{
    if (!shared->source.poll_ns)
        return;
    pthread_mutex_lock(&shared->polling_lock);
    if (--shared->running_sessions == 0)
        mtp_ticker_stop(&shared->poller);
    pthread_mutex_unlock(&shared->polling_lock);
}

int mtp_shared_source_read(struct mtp_shared_source *shared, uint64_t began_ns, struct mtp_error *err)
{
    return read_once(shared, began_ns, err) ? read_once(shared, began_ns, err) : 0;
}

void mtp_shared_source_settle(struct mtp_shared_source *shared, uint64_t stop_ns)
{
    struct mtp_source *source = &shared->source;
    if (!shared->abandoned)
        source->ops->settle(source, stop_ns);
    for (size_t row = 0; row < source->row_count; row++)
        mtp_incident_log_leave_undated(&shared->incidents[row], &source->rows[row]);
}
