#include "core/session_state.h"
#include "os/clock.h"
#include "os/text.h"

#include <stdlib.h>
#include <string.h>

static bool has_engine(const struct mtp_session *session, const char *engine)
{
    for (size_t row = 0; row < session->row_count; row++)
        if (!strcmp(mtp_session_row_source(session, row)->ops->engine, engine))
            return true;
    return false;
}

static bool add_place(struct mtp_place **places, size_t *count, struct mtp_place place)
{
    struct mtp_place *grown = mtp_grow(*places, *count, sizeof place);
    if (grown)
        (*places = grown)[(*count)++] = place;
    return grown != NULL;
}

static int add_window(struct mtp_session *session, struct mtp_shared_source *shared, struct mtp_error *err)
{
    struct mtp_window *window = mtp_window_create(shared);
    if (!window)
        return mtp_fail_memory(err);
    session->windows[session->window_count++] = window;
    const struct mtp_source *source = &shared->source;
    bool kept = true;
    for (size_t row = 0; row < source->row_count; row++)
        kept &= add_place(&session->rows, &session->row_count, (struct mtp_place){window, row});
    for (size_t i = 0; i < source->counter_count; i++)
        if (window->last.counters[i].kind != MTP_COUNTER_INPUT)
            kept &= add_place(&session->events, &session->event_count, (struct mtp_place){window, i});
    return kept ? 0 : mtp_fail_memory(err);
}

static void note_second_row(struct mtp_session *session, const struct mtp_source *source)
{
    const char *name = source->ops->other_rows[0];
    if (!source->no_second_row || !mtp_selection_has(&session->selection, name))
        return;
    struct mtp_absent_source *absent = &session->absent[session->absent_count++];
    *absent = (struct mtp_absent_source){.name = name, .ops = source->ops, .named = true};
    mtp_fail(&absent->why, MTP_E_UNAVAILABLE, "%s", source->no_second_row);
}

/* `events` has room for all of the request's. */
static int open_source(struct mtp_session *session, const struct mtp_source_ops *ops,
                       struct mtp_request request, struct mtp_event_request *events, struct mtp_error *err)
{
    enum mtp_choice choice = mtp_selection_choice(&session->selection, ops);
    bool superseded =
        choice != MTP_BY_NAME && (ops->flags & MTP_SOURCE_FALLBACK) && has_engine(session, ops->engine);
    request.traffic =
        choice != MTP_NOT_CHOSEN && !superseded && !(choice == MTP_BY_DEFAULT && request.event_count);
    size_t count = 0;
    for (size_t i = 0; i < request.event_count; i++)
        if (mtp_source_of_event(request.events[i].name) == ops)
            events[count++] = request.events[i];
    request.events = events;
    request.event_count = count;
    if (!request.traffic && count == 0)
        return 0;

    struct mtp_shared_source *shared;
    int rc = mtp_shared_source_open(ops, &request, &shared, err);
    if (rc == 0) {
        note_second_row(session, &shared->source);
        return add_window(session, shared, err);
    }
    if (rc == MTP_E_INVALID || count > 0)
        return rc;
    session->absent[session->absent_count++] =
        (struct mtp_absent_source){.name = ops->name,
                                   .ops = ops,
                                   .named = choice == MTP_BY_NAME || choice == MTP_BY_ENGINE,
                                   .why = *err};
    return 0;
}

static bool has_hardware_of(const struct mtp_session *session, const char *engine)
{
    for (size_t i = 0; i < session->absent_count; i++)
        if (!strcmp(session->absent[i].ops->engine, engine) &&
            session->absent[i].why.code != MTP_E_UNAVAILABLE)
            return true;
    return has_engine(session, engine);
}

/* Who asks for the GPU of an Adreno phone does not ask for a Mali. */
static void excuse_other_hardware(struct mtp_session *session)
{
    for (struct mtp_absent_source *absent = session->absent; absent < session->absent + session->absent_count;
         absent++)
        if (mtp_selection_choice(&session->selection, absent->ops) == MTP_BY_ENGINE &&
            absent->why.code == MTP_E_UNAVAILABLE && has_hardware_of(session, absent->ops->engine))
            absent->named = false;
}

static int open_sources(struct mtp_session *session, const struct mtp_request *request, struct mtp_error *err)
{
    if (request->event_count > MTP_MAX_EVENTS)
        return mtp_fail(err, MTP_E_INVALID, "more than %d events", MTP_MAX_EVENTS);
    for (size_t i = 0; i < request->event_count; i++)
        if (!mtp_source_of_event(request->events[i].name))
            return mtp_fail(err, MTP_E_INVALID, "unknown event '%.64s'; see 'memtraffic list'",
                            request->events[i].name);
    struct mtp_event_request *events = calloc(request->event_count + 1, sizeof *events);
    session->windows = calloc(mtp_source_count() + 1, sizeof(struct mtp_window *));
    session->absent = calloc(mtp_source_count() + 1, sizeof *session->absent);
    int rc = events && session->windows && session->absent ? 0 : mtp_fail_memory(err);
    for (size_t i = 0; rc == 0 && mtp_sources[i]; i++)
        rc = open_source(session, mtp_sources[i], *request, events, err);
    if (rc == 0)
        excuse_other_hardware(session);
    free(events);
    return rc;
}

int mtp_session_explain_absence(const struct mtp_session *session, const char *word, struct mtp_error *err)
{
    /* A source that is there but blocked says more than one that this device lacks. */
    const struct mtp_absent_source *best = NULL;
    for (const struct mtp_absent_source *absent = session->absent;
         absent < session->absent + session->absent_count; absent++)
        if ((!word || mtp_source_answers_to(absent->ops, word)) &&
            (!best || (best->why.code == MTP_E_UNAVAILABLE && absent->why.code != MTP_E_UNAVAILABLE)))
            best = absent;
    char lead[64] = "no source works";
    if (word)
        snprintf(lead, sizeof lead, "%s is required but does not work", word);
    if (!best)
        return mtp_fail(err, MTP_E_UNAVAILABLE, "%s: this device or build does not offer it", lead);
    mtp_fail(err, best->why.code, "%s: %s: %s", lead, best->name, best->why.reason);
    return mtp_suggest(err, "%s", best->why.fix);
}

const struct mtp_figure *mtp_session_latest(const struct mtp_session *session, size_t row)
{
    return &session->rows[row].window->figures[session->rows[row].index];
}

static bool row_answers_to(const struct mtp_session *session, size_t row, const char *word)
{
    const struct mtp_figure *figure = mtp_session_latest(session, row);
    return !strcmp(word, figure->name) || !strcmp(word, figure->engine) ||
           !strcmp(word, session->rows[row].window->shared->source.ops->name);
}

int mtp_session_check_required(struct mtp_session *session, bool need_figures, struct mtp_error *err)
{
    const struct mtp_selection *selection = &session->selection;
    for (size_t i = 0; i < selection->word_count; i++) {
        bool found = false;
        for (size_t row = 0; row < session->row_count; row++)
            found |= row_answers_to(session, row, selection->words[i]);
        if (!found)
            return mtp_session_explain_absence(session, selection->words[i], err);
    }
    for (size_t row = 0; need_figures && row < session->row_count; row++) {
        const struct mtp_figure *figure = mtp_session_latest(session, row);
        /* A source's second row is an extra, unless it was asked for. */
        bool wanted = session->rows[row].index == 0 || mtp_selection_has(selection, figure->name);
        if (wanted && !mtp_is_known(figure->doubts[MTP_READ] & figure->doubts[MTP_TOTAL]))
            return mtp_fail(err, MTP_E_IO, "%s is required but gave no figure", figure->name);
    }
    return 0;
}

int mtp_session_create(const struct mtp_session_config *config, struct mtp_session **result,
                       struct mtp_error *err)
{
    *result = NULL;
    struct mtp_session *session = calloc(1, sizeof *session);
    if (!session)
        return mtp_fail_memory(err);
    session->generation = mtp_fork_generation();
    pthread_mutex_init(&session->lock, NULL);
    pthread_mutex_init(&session->control, NULL);
    const struct mtp_request *request = &config->request;
    if (request->no_inherit && request->target == MTP_TARGET_COMMAND && request->id_count)
        session->only_tid = request->ids[0];
    int rc = mtp_selection_parse(config->sources, &session->selection, err);
    if (rc == 0)
        rc = open_sources(session, request, err);
    if (rc == 0 && !mtp_total_list_make(&session->totals, session->windows, session->window_count))
        rc = mtp_fail_memory(err);
    if (rc == 0 && config->require)
        rc = mtp_session_check_required(session, false, err);
    if (rc == 0 && session->window_count == 0 && !config->allow_empty && !session->selection.none)
        rc = mtp_session_explain_absence(session, NULL, err);
    if (rc)
        mtp_session_destroy(session);
    else
        *result = session;
    return rc;
}

void mtp_session_destroy(struct mtp_session *session)
{
    for (size_t i = 0; i < session->window_count; i++)
        mtp_window_free(session->windows[i]);
    mtp_total_list_free(&session->totals);
    free(session->windows);
    free(session->rows);
    free(session->events);
    free(session->absent);
    pthread_mutex_destroy(&session->lock);
    pthread_mutex_destroy(&session->control);
    free(session);
}

static void pause_sources(struct mtp_session *session, size_t count)
{
    for (size_t i = 0; i < count; i++)
        mtp_shared_source_pause(session->windows[i]->shared);
}

int mtp_session_begin(struct mtp_session *session, struct mtp_error *err)
{
    for (size_t i = 0; i < session->window_count; i++) {
        if (mtp_shared_source_resume(session->windows[i]->shared, err)) {
            pause_sources(session, i);
            return err->code;
        }
    }
    pthread_mutex_lock(&session->lock);
    /* Backwards: the CPU comes first in the list, and should not count the reading of the others. */
    for (size_t i = session->window_count; i-- > 0;)
        mtp_window_begin(session->windows[i]);
    session->start_ns = session->interval_ns = session->last_ns = mtp_now_ns();
    for (size_t i = 0; i < session->window_count; i++)
        mtp_window_set_start(session->windows[i], session->start_ns);
    session->running = true;
    pthread_mutex_unlock(&session->lock);
    return 0;
}

enum update {
    FAST,
    SAMPLE,
    END,
};

static uint64_t update_windows(struct mtp_session *session, enum update update)
{
    pthread_mutex_lock(&session->lock);
    if (session->running) {
        session->last_ns = mtp_now_ns();
        /* Those that may wait for a last batch go after all that are read at once. */
        for (int waits = 0; waits <= 1; waits++) {
            for (size_t i = 0; i < session->window_count; i++) {
                struct mtp_window *window = session->windows[i];
                if ((window->shared->source.ops->settle != NULL) == waits &&
                    !(update == FAST && mtp_window_read_fast(window, session->last_ns)))
                    mtp_window_update(window, session->last_ns, update == END);
            }
        }
        session->running = update != END;
    }
    uint64_t time_ns = session->last_ns;
    pthread_mutex_unlock(&session->lock);
    return time_ns;
}

uint64_t mtp_session_sample(struct mtp_session *session)
{
    return update_windows(session, SAMPLE);
}

uint64_t mtp_session_sample_fast(struct mtp_session *session)
{
    return update_windows(session, FAST);
}

uint64_t mtp_session_tend(struct mtp_session *session, uint64_t now_ns)
{
    uint64_t due_ns = UINT64_MAX;
    for (size_t i = 0; i < session->window_count; i++) {
        struct mtp_shared_source *shared = session->windows[i]->shared;
        if (!shared->source.tend_ns)
            continue;
        pthread_mutex_lock(&shared->lock);
        shared->source.ops->tend(&shared->source);
        pthread_mutex_unlock(&shared->lock);
        due_ns = MTP_MIN(due_ns, now_ns + shared->source.tend_ns);
    }
    return due_ns;
}

void mtp_session_end(struct mtp_session *session)
{
    update_windows(session, END);
    pause_sources(session, session->window_count);
}

void mtp_session_next_interval(struct mtp_session *session)
{
    pthread_mutex_lock(&session->lock);
    session->interval_ns = session->last_ns;
    for (size_t i = 0; i < session->window_count; i++)
        mtp_window_next_interval(session->windows[i]);
    pthread_mutex_unlock(&session->lock);
}

void mtp_session_add_note(struct mtp_session *session, enum mtp_note_code code, const char *text)
{
    pthread_mutex_lock(&session->lock);
    session->added_doubts |= mtp_note_doubts(code);
    session->added_note = text;
    for (size_t row = 0; row < session->row_count; row++) {
        struct mtp_shared_source *shared = session->rows[row].window->shared;
        pthread_mutex_lock(&shared->lock);
        mtp_row_note(&shared->source.rows[session->rows[row].index], code, MTP_ON_ALL, "%s", text);
        pthread_mutex_unlock(&shared->lock);
    }
    pthread_mutex_unlock(&session->lock);
}

const struct mtp_link_totals *mtp_session_link_totals(const struct mtp_session *session)
{
    return &session->totals.link;
}

size_t mtp_session_row_count(const struct mtp_session *session)
{
    return session->row_count;
}

uint64_t mtp_session_start_ns(const struct mtp_session *session)
{
    return session->start_ns;
}

uint64_t mtp_session_duration_ns(struct mtp_session *session, enum mtp_span span)
{
    pthread_mutex_lock(&session->lock);
    uint64_t duration_ns =
        session->last_ns - (span == MTP_INTERVAL ? session->interval_ns : session->start_ns);
    pthread_mutex_unlock(&session->lock);
    return duration_ns;
}

void mtp_session_figure(struct mtp_session *session, size_t row, enum mtp_span span,
                        struct mtp_figure *figure)
{
    pthread_mutex_lock(&session->lock);
    mtp_window_figure(session->rows[row].window, session->rows[row].index, span, figure);
    pthread_mutex_unlock(&session->lock);
}

bool mtp_session_part(struct mtp_session *session, size_t row, size_t index, enum mtp_span span,
                      struct mtp_part *part)
{
    const struct mtp_place *place = &session->rows[row];
    pthread_mutex_lock(&session->lock);
    size_t at = 0;
    for (; at < place->window->last.part_count; at++)
        if (place->window->last.parts[at].row == place->index && index-- == 0)
            break;
    bool found = mtp_window_part(place->window, at, span, part);
    pthread_mutex_unlock(&session->lock);
    return found;
}

bool mtp_session_count(struct mtp_session *session, size_t index, enum mtp_span span, struct mtp_count *count)
{
    if (index >= session->event_count)
        return false;
    pthread_mutex_lock(&session->lock);
    mtp_window_count(session->events[index].window, session->events[index].index, span, count);
    mtp_doubt_counter(&count->counter, session->added_doubts, session->added_note);
    pthread_mutex_unlock(&session->lock);
    return true;
}

bool mtp_session_incident(struct mtp_session *session, size_t row, uint64_t after_ns, size_t *cursor,
                          struct mtp_incident *incident)
{
    struct mtp_shared_source *shared = session->rows[row].window->shared;
    pthread_mutex_lock(&shared->lock);
    bool found =
        mtp_incident_log_next(&shared->incidents[session->rows[row].index], after_ns, cursor, incident);
    pthread_mutex_unlock(&shared->lock);
    return found;
}

bool mtp_session_late_point(struct mtp_session *session, size_t row, uint64_t after_ns,
                            struct mtp_point *point)
{
    pthread_mutex_lock(&session->lock);
    bool found = mtp_window_late_point(session->rows[row].window, session->rows[row].index, after_ns, point);
    pthread_mutex_unlock(&session->lock);
    return found;
}

const struct mtp_source *mtp_session_row_source(const struct mtp_session *session, size_t row)
{
    return &session->rows[row].window->shared->source;
}

const struct mtp_source *mtp_session_source(const struct mtp_session *session, size_t index)
{
    return index < session->window_count ? &session->windows[index]->shared->source : NULL;
}

const struct mtp_absent_source *mtp_session_absent(const struct mtp_session *session, size_t index)
{
    return index < session->absent_count ? &session->absent[index] : NULL;
}

bool mtp_absence_matters(const struct mtp_absent_source *absent)
{
    return absent->named || absent->why.code != MTP_E_UNAVAILABLE ||
           (absent->ops->flags & (MTP_SOURCE_FOLLOWS_TARGET | MTP_SOURCE_RUNS_COMMAND));
}
