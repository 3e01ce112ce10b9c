/* The public session functions: argument checks and struct versions around session.c. */
#include "core/regions/listener.h"
#include "core/session_state.h"
#include "os/clock.h"
#include "os/last_error.h"
#include "os/text.h"
#include "os/thread_slot.h"

#include <stdlib.h>
#include <string.h>

enum {
    KNOWN_FLAGS = MTP_SYSTEM_WIDE | MTP_REQUIRE | MTP_UNLOCK | MTP_USER_ONLY
};
#define MIN_PERIOD_NS (100 * MTP_MICROSECOND)

const char *mtp_version(void)
{
    return MTP_VERSION;
}

static int check_session(const struct mtp_session *session)
{
    if (!session)
        return mtp_refuse(MTP_E_INVALID, "the session is NULL");
    if (session->generation != mtp_fork_generation())
        return mtp_refuse(MTP_E_STATE, "the session belongs to the parent process; open one after the fork");
    return 0;
}

static int check_index(const struct mtp_session *session, size_t source)
{
    int rc = check_session(session);
    if (rc == 0 && source >= session->row_count)
        return mtp_refuse(MTP_E_RANGE, "there is no source %zu", source);
    return rc;
}

/* Both structs start with their size. Only as much is filled as the caller knows of. */
static int copy_out(void *out, const void *filled)
{
    size_t theirs = out ? *(size_t *)out : 0;
    if (theirs <= sizeof theirs)
        return mtp_refuse(MTP_E_INVALID, "set the struct's size field to its sizeof");
    size_t size = MTP_MIN(theirs, *(const size_t *)filled);
    memcpy((char *)out + sizeof size, (const char *)filled + sizeof size, size - sizeof size);
    return 0;
}

static int copy_in(const struct mtp_session_opts *theirs, struct mtp_session_opts *opts)
{
    *opts = (struct mtp_session_opts){0};
    if (!theirs)
        return 0;
    if (theirs->size < sizeof theirs->size || theirs->size > 4096)
        return mtp_refuse(MTP_E_INVALID, "set mtp_session_opts.size to its sizeof");
    memcpy(opts, theirs, MTP_MIN(theirs->size, sizeof *opts));
    bool unknown = opts->flags & ~(uint32_t)KNOWN_FLAGS;
    for (size_t at = sizeof *opts; at < theirs->size; at++)
        unknown |= ((const char *)theirs)[at] != 0;
    if (unknown)
        return mtp_refuse(MTP_E_INVALID,
                          "the options ask for something that memtraffic " MTP_VERSION " lacks");
    if (opts->on_tick ? opts->period_ns < MIN_PERIOD_NS : opts->period_ns != 0)
        return mtp_refuse(MTP_E_INVALID, "a timeline needs both on_tick and a period_ns of at least 100 us");
    if (opts->pid < 0 || (opts->pid && (opts->flags & MTP_SYSTEM_WIDE)))
        return mtp_refuse(MTP_E_INVALID, "pid must be 0 or a process id, and 0 with MTP_SYSTEM_WIDE");
    return 0;
}

static int create(const struct mtp_session_opts *opts, char *names, struct mtp_event_request *events,
                  struct mtp_session **session, struct mtp_error *err)
{
    pid_t pid = opts->pid;
    struct mtp_session_config config = {
        .request = {.target = opts->flags & MTP_SYSTEM_WIDE ? MTP_TARGET_SYSTEM
                              : pid                         ? MTP_TARGET_PROCESSES
                                                            : MTP_TARGET_SELF,
                    .ids = &pid,
                    .id_count = pid != 0,
                    .unlock = opts->flags & MTP_UNLOCK,
                    .user_only = opts->flags & MTP_USER_ONLY,
                    .events = events},
        .sources = opts->sources,
        .require = opts->flags & MTP_REQUIRE,
    };
    for (const char *name; config.request.event_count <= MTP_MAX_EVENTS && (name = mtp_next_event(&names));)
        events[config.request.event_count++].name = name;
    struct mtp_selection selection;
    if (mtp_selection_parse(opts->sources, &selection, err) == 0 && selection.runs_command)
        return mtp_fail(err, MTP_E_INVALID,
                        "the model runs a whole program: use 'memtraffic stat --source model' and regions");
    return mtp_session_create(&config, session, err);
}

static int name_events(struct mtp_session *session, struct mtp_error *err)
{
    struct mtp_count count;
    for (size_t i = 0; mtp_session_count(session, i, MTP_WHOLE, &count); i++) {
        struct mtp_event_text *texts = mtp_grow(session->event_texts, i, sizeof *texts);
        if (!texts)
            return mtp_fail_memory(err);
        session->event_texts = texts;
        texts[i].cpus = mtp_cpuset_list(&count.counter.cpus);
        mtp_copy(texts[i].name, sizeof texts[i].name, count.counter.name);
    }
    return 0;
}

int mtp_session_open(const struct mtp_session_opts *their_opts, struct mtp_session **session)
{
    if (!session)
        return mtp_refuse(MTP_E_INVALID, "the place for the session is NULL");
    *session = NULL;
    struct mtp_session_opts opts;
    int rc = copy_in(their_opts, &opts);
    if (rc)
        return rc;
    struct mtp_error err;
    char *names = strdup(opts.events ? opts.events : "");
    struct mtp_event_request *events = calloc(opts.events ? MTP_MAX_EVENTS + 1 : 1, sizeof *events);
    rc = names && events ? create(&opts, names, events, session, &err) : mtp_fail_memory(&err);
    free(names);
    free(events);
    if (*session) {
        (*session)->opts = opts;
        rc = name_events(*session, &err);
    }
    if (rc == 0)
        return 0;
    mtp_session_close(*session);
    *session = NULL;
    return mtp_report(&err);
}

static void on_tick(void *user)
{
    struct mtp_session *session = user;
    session->opts.on_tick(session, session->opts.user);
}

static void stop(struct mtp_session *session)
{
    mtp_listener_detach(session->listener);
    mtp_session_end(session);
    mtp_ticker_stop(&session->timeline);
    mtp_listener_finish(session->listener);
}

static int start(struct mtp_session *session)
{
    struct mtp_error err;
    if (session->running)
        return mtp_refuse(MTP_E_STATE, "the session is already running");
    if (session->listener == NULL)
        session->listener = mtp_listener_create(session);
    if (session->listener == NULL)
        return mtp_refuse(MTP_E_NO_MEMORY, "out of memory");
    mtp_listener_reset(session->listener);
    if (mtp_session_begin(session, &err))
        return mtp_report(&err);
    mtp_listener_attach(session->listener);
    int rc = session->opts.on_tick
                 ? mtp_ticker_start(&session->timeline, session->opts.period_ns, on_tick, session)
                 : 0;
    if (rc == 0)
        return 0;
    stop(session);
    mtp_fail_errno(&err, rc, "cannot start the timeline's thread");
    return mtp_report(&err);
}

int mtp_session_start(struct mtp_session *session)
{
    int rc = check_session(session);
    if (rc)
        return rc;
    pthread_mutex_lock(&session->control);
    rc = start(session);
    pthread_mutex_unlock(&session->control);
    return rc;
}

int mtp_session_stop(struct mtp_session *session)
{
    int rc = check_session(session);
    if (rc)
        return rc;
    pthread_mutex_lock(&session->control);
    if (session->running)
        stop(session);
    else
        rc = mtp_refuse(MTP_E_STATE, "the session is not running");
    pthread_mutex_unlock(&session->control);
    return rc;
}

void mtp_session_close(struct mtp_session *session)
{
    /* A forked child leaves its copy alone: closing would stop the parent's counters and restore its
     * settings. */
    if (!session || session->generation != mtp_fork_generation())
        return;
    if (session->running)
        stop(session);
    mtp_listener_destroy(session->listener);
    free(session->event_texts);
    mtp_session_destroy(session);
}

size_t mtp_session_source_count(const struct mtp_session *session)
{
    return session ? session->row_count : 0;
}

uint64_t mtp_session_elapsed_ns(struct mtp_session *session)
{
    if (check_session(session))
        return 0;
    pthread_mutex_lock(&session->lock);
    uint64_t elapsed_ns = (session->running ? mtp_now_ns() : session->last_ns) - session->start_ns;
    pthread_mutex_unlock(&session->lock);
    return elapsed_ns;
}

static uint64_t bytes_or_zero(const struct mtp_figure *figure, enum mtp_direction direction)
{
    return mtp_is_known(figure->doubts[direction]) ? figure->bytes[direction] : 0;
}

int mtp_session_read(struct mtp_session *session, size_t source, struct mtp_reading *out)
{
    int rc = check_index(session, source);
    if (rc)
        return rc;
    const struct mtp_place *place = &session->rows[source];
    const struct mtp_figure *figure = &place->window->figures[place->index];
    pthread_mutex_lock(&session->lock);
    if (session->running)
        mtp_window_update(place->window, mtp_now_ns(), false);
    struct mtp_reading reading = {
        .size = sizeof reading,
        .name = figure->name,
        .engine = figure->engine,
        .point = figure->point,
        .scope = figure->scope,
        .method = figure->method,
        .duration_ns = figure->duration_ns,
        .read_bytes = bytes_or_zero(figure, MTP_READ),
        .write_bytes = bytes_or_zero(figure, MTP_WRITE),
        .total_bytes = bytes_or_zero(figure, MTP_TOTAL),
        .read_quality = mtp_quality_of(figure->doubts[MTP_READ]),
        .write_quality = mtp_quality_of(figure->doubts[MTP_WRITE]),
        .total_quality = mtp_quality_of(figure->doubts[MTP_TOTAL]),
        .note_count = (uint32_t)figure->note_count,
        .user_only = figure->mode != NULL,
        .read_doubts = figure->doubts[MTP_READ],
        .write_doubts = figure->doubts[MTP_WRITE],
        .total_doubts = figure->doubts[MTP_TOTAL],
    };
    pthread_mutex_unlock(&session->lock);
    return copy_out(out, &reading);
}

static struct mtp_note public_note(const struct mtp_figure_note *note)
{
    return (struct mtp_note){
        sizeof(struct mtp_note),         mtp_note_name(note->code), note->text,
        note->doubts[MTP_READ],          note->doubts[MTP_WRITE],   note->doubts[MTP_TOTAL],
        note->reach == MTP_REACH_PASSING};
}

int mtp_session_note(struct mtp_session *session, size_t source, size_t index, struct mtp_note *out)
{
    int rc = check_index(session, source);
    if (rc)
        return rc;
    const struct mtp_figure *figure = &session->rows[source].window->figures[session->rows[source].index];
    struct mtp_note note = {.size = sizeof note};
    pthread_mutex_lock(&session->lock);
    if (index < figure->note_count)
        note = public_note(&figure->notes[index]);
    pthread_mutex_unlock(&session->lock);
    return note.code ? copy_out(out, &note) : mtp_refuse(MTP_E_RANGE, "there is no note %zu", index);
}

int mtp_session_unavailable(const struct mtp_session *session, size_t index, struct mtp_unavailable *out)
{
    int rc = check_session(session);
    if (rc)
        return rc;
    const struct mtp_absent_source *absent = mtp_session_absent(session, index);
    if (!absent)
        return mtp_refuse(MTP_E_RANGE, "there is no unavailable source %zu", index);
    return copy_out(out, &(struct mtp_unavailable){sizeof *out, absent->name, absent->why.reason,
                                                   absent->why.fix, mtp_absence_matters(absent)});
}

static int copy_event_out(const struct mtp_session *session, size_t index, const struct mtp_count *count,
                          struct mtp_event *out)
{
    struct mtp_event event = {
        .size = sizeof event,
        .name = session->event_texts[index].name,
        .source = count->source,
        .cpus = session->event_texts[index].cpus.text,
        .count = count->counter.count,
        .time_enabled_ns = count->counter.enabled_ns,
        .time_running_ns = count->counter.running_ns,
        .value = count->value,
        .quality = mtp_quality_of(count->counter.doubts),
        .derived = count->counter.kind == MTP_COUNTER_DERIVED,
        .doubts = count->counter.doubts,
    };
    return copy_out(out, &event);
}

int mtp_session_event(struct mtp_session *session, size_t index, struct mtp_event *out)
{
    int rc = check_session(session);
    if (rc)
        return rc;
    struct mtp_count count;
    mtp_session_sample(session);
    if (!mtp_session_count(session, index, MTP_WHOLE, &count))
        return mtp_refuse(MTP_E_RANGE, "there is no event %zu", index);
    return copy_event_out(session, index, &count, out);
}

/* On success the caller unlocks the session's listener. */
static int lock_region(struct mtp_session *session, size_t index, struct mtp_region_table **table)
{
    *table = session->listener ? mtp_listener_lock(session->listener) : NULL;
    if (*table && index < (*table)->count)
        return 0;
    bool left_out = *table && (*table)->unnamed;
    if (*table)
        mtp_listener_unlock(session->listener);
    return left_out
               ? mtp_refuse(MTP_E_LIMIT, "regions past the first %d names were left out", MTP_MAX_REGIONS)
               : mtp_refuse(MTP_E_RANGE, "there is no region %zu", index);
}

static int find_region(struct mtp_session *session, size_t index, size_t source,
                       struct mtp_region_summary *summary, struct mtp_region_figure *found)
{
    struct mtp_region_table *table;
    bool only_times = session && session->row_count == 0 && source == 0;
    int rc = only_times ? check_session(session) : check_index(session, source);
    if (rc || (rc = lock_region(session, index, &table)))
        return rc;
    mtp_region_stats_summary(table->regions[index], summary);
    if (only_times)
        mtp_add_doubt(found->figure.doubts, MTP_ON_ALL, MTP_DOUBT_UNKNOWN);
    else
        mtp_region_table_figure(table, index, source, found);
    mtp_listener_unlock(session->listener);
    return 0;
}

static struct mtp_statistics public_statistics(const struct mtp_estimate estimates[MTP_STATISTICS],
                                               unsigned doubts)
{
    if (!mtp_is_known(doubts))
        return (struct mtp_statistics){0};
    return (struct mtp_statistics){estimates[MTP_MEAN].value, estimates[MTP_MEDIAN].value,
                                   estimates[MTP_P95].value, estimates[MTP_MAXIMUM].value};
}

int mtp_session_region(struct mtp_session *session, size_t index, size_t source, struct mtp_region *out)
{
    struct mtp_region_summary summary = {0};
    struct mtp_region_figure found = {0};
    int rc = find_region(session, index, source, &summary, &found);
    if (rc)
        return rc;
    const uint8_t *doubts = found.figure.doubts;
    struct mtp_region region = {
        .size = sizeof region,
        .name = summary.name,
        .count = summary.count,
        .unfinished = summary.unfinished,
        .duration_ns = summary.duration_ns,
        .read_bytes = bytes_or_zero(&found.figure, MTP_READ),
        .write_bytes = bytes_or_zero(&found.figure, MTP_WRITE),
        .total_bytes = bytes_or_zero(&found.figure, MTP_TOTAL),
        .median_bytes = found.per_instance.of[MTP_TOTAL][MTP_MEDIAN].value,
        .p95_bytes = found.per_instance.of[MTP_TOTAL][MTP_P95].value,
        .max_bytes = found.per_instance.of[MTP_TOTAL][MTP_MAXIMUM].value,
        .read_quality = mtp_quality_of(doubts[MTP_READ]),
        .write_quality = mtp_quality_of(doubts[MTP_WRITE]),
        .total_quality = mtp_quality_of(doubts[MTP_TOTAL]),
        .too_short = found.too_short,
        .read_per_instance = public_statistics(found.per_instance.of[MTP_READ], doubts[MTP_READ]),
        .write_per_instance = public_statistics(found.per_instance.of[MTP_WRITE], doubts[MTP_WRITE]),
        .total_per_instance = public_statistics(found.per_instance.of[MTP_TOTAL], doubts[MTP_TOTAL]),
        .ns_per_instance = public_statistics(summary.time_ns, MTP_DOUBT_NONE),
        .read_cost_ns = summary.read_cost_ns,
        .percentile_error = mtp_percentile_error(&found.per_instance),
        .read_doubts = doubts[MTP_READ],
        .write_doubts = doubts[MTP_WRITE],
        .total_doubts = doubts[MTP_TOTAL],
    };
    return copy_out(out, &region);
}

int mtp_session_region_note(struct mtp_session *session, size_t region, size_t source, size_t index,
                            struct mtp_note *out)
{
    /* A region's figure is worked out on request, so the session has no copy to point into. */
    static struct mtp_thread_slot slot;
    struct mtp_region_summary summary;
    struct mtp_region_figure found = {0};
    int rc = find_region(session, region, source, &summary, &found);
    if (rc)
        return rc;
    if (index >= found.figure.note_count)
        return mtp_refuse(MTP_E_RANGE, "there is no note %zu", index);
    struct mtp_figure_note *kept = mtp_thread_slot(&slot, sizeof *kept);
    if (!kept)
        return mtp_refuse(MTP_E_NO_MEMORY, "out of memory");
    *kept = found.figure.notes[index];
    struct mtp_note note = public_note(kept);
    return copy_out(out, &note);
}

int mtp_session_region_event(struct mtp_session *session, size_t region, size_t event, struct mtp_event *out)
{
    struct mtp_region_table *table;
    int rc = check_session(session);
    if (rc || (rc = lock_region(session, region, &table)))
        return rc;
    struct mtp_count count;
    bool found = mtp_region_table_count(table, region, event, &count);
    mtp_listener_unlock(session->listener);
    return found ? copy_event_out(session, event, &count, out)
                 : mtp_refuse(MTP_E_RANGE, "there is no event %zu", event);
}
