/* The public session functions: argument checks and struct versions around session.c. */
#include "core/last_error.h"
#include "core/regions/listener.h"
#include "core/session_state.h"
#include "os/clock.h"
#include "os/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    KNOWN_FLAGS = MTP_SYSTEM_WIDE | MTP_REQUIRE | MTP_UNLOCK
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

static uint64_t bytes_or_zero(const struct mtp_figure *figure, enum mtp_direction direction)
{
    return mtp_is_known(figure->doubts[direction]) ? figure->bytes[direction] : 0;
}

int mtp_session_read(struct mtp_session *session, size_t source, struct mtp_reading *out)
{
    int rc = check_index(session, source);
    if (rc)
        return rc;
    const struct mtp_row_place *place = &session->rows[source];
    const struct mtp_figure *figure = &place->window->figures[place->row];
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
    };
    pthread_mutex_unlock(&session->lock);
    return copy_out(out, &reading);
}

int mtp_session_note(struct mtp_session *session, size_t source, size_t index, struct mtp_note *out)
{
    int rc = check_index(session, source);
    if (rc)
        return rc;
    const struct mtp_figure *figure = &session->rows[source].window->figures[session->rows[source].row];
    struct mtp_note note = {.size = sizeof note};
    pthread_mutex_lock(&session->lock);
    if (index < figure->note_count) {
        note.code = mtp_note_name(figure->notes[index].code);
        note.text = figure->notes[index].text;
    }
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
    return copy_out(
        out, &(struct mtp_unavailable){sizeof *out, absent->name, absent->why.reason, absent->why.fix});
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
    struct mtp_event event = {
        .size = sizeof event,
        .name = session->event_texts[index].name,
        .source = count.source,
        .cpus = session->event_texts[index].cpus.text,
        .count = count.counter.count,
        .time_enabled_ns = count.counter.enabled_ns,
        .time_running_ns = count.counter.running_ns,
        .value = count.value,
        .quality = mtp_quality_of(count.counter.doubts),
        .derived = count.counter.kind == MTP_COUNTER_DERIVED,
    };
    return copy_out(out, &event);
}

static int find_region(struct mtp_session *session, size_t index, size_t source,
                       struct mtp_region_summary *summary, struct mtp_region_figure *found)
{
    struct mtp_listener *listener = session->listener;
    int rc = listener ? mtp_listener_region(listener, index, source, summary, found) : MTP_E_RANGE;
    if (rc == MTP_E_LIMIT)
        return mtp_refuse(rc, "regions past the first %d names were left out", MTP_MAX_REGIONS);
    return rc ? mtp_refuse(rc, "there is no region %zu", index) : 0;
}

int mtp_session_region(struct mtp_session *session, size_t index, size_t source, struct mtp_region *out)
{
    int rc = check_index(session, source);
    if (rc)
        return rc;
    struct mtp_region_summary summary = {0};
    struct mtp_region_figure found = {0};
    mtp_session_sample(session);
    rc = find_region(session, index, source, &summary, &found);
    if (rc)
        return rc;
    struct mtp_region region = {
        .size = sizeof region,
        .name = summary.name,
        .count = summary.count,
        .unfinished = summary.unfinished,
        .duration_ns = summary.duration_ns,
        .read_bytes = bytes_or_zero(&found.figure, MTP_READ),
        .write_bytes = bytes_or_zero(&found.figure, MTP_WRITE),
        .total_bytes = bytes_or_zero(&found.figure, MTP_TOTAL),
        .median_bytes = found.median_bytes,
        .p95_bytes = found.p95_bytes,
        .max_bytes = found.max_bytes,
        .read_quality = mtp_quality_of(found.figure.doubts[MTP_READ]),
        .write_quality = mtp_quality_of(found.figure.doubts[MTP_WRITE]),
        .total_quality = mtp_quality_of(found.figure.doubts[MTP_TOTAL]),
        .too_short = found.too_short,
    };
    return copy_out(out, &region);
}

int mtp_session_region_note(struct mtp_session *session, size_t region, size_t source, size_t index,
                            struct mtp_note *out)
{
    /* A region's figure is worked out on request, so the session has no copy to point into. */
    static _Thread_local struct mtp_figure_note kept;
    struct mtp_region_summary summary;
    struct mtp_region_figure found = {0};
    int rc = check_index(session, source);
    if (rc == 0)
        rc = find_region(session, region, source, &summary, &found);
    if (rc)
        return rc;
    if (index >= found.figure.note_count)
        return mtp_refuse(MTP_E_RANGE, "there is no note %zu", index);
    kept = found.figure.notes[index];
    return copy_out(out, &(struct mtp_note){sizeof *out, mtp_note_name(kept.code), kept.text});
}
