#include "core/window.h"

#include "os/size.h"

#include <stdlib.h>
#include <string.h>

static void copy_details(struct mtp_snapshot *to, const struct mtp_part *parts, size_t part_count,
                         const struct mtp_counter *counters, size_t counter_count)
{
    if (part_count > to->part_count) {
        struct mtp_part *grown = realloc(to->parts, part_count * sizeof *grown);
        to->stale |= !grown;
        if (grown) {
            to->parts = grown;
            to->part_count = part_count;
        }
    }
    to->part_count = MTP_MIN(to->part_count, part_count);
    if (to->part_count)
        memcpy(to->parts, parts, to->part_count * sizeof *parts);
    if (to->counters)
        memcpy(to->counters, counters, counter_count * sizeof *counters);
}

static void take_snapshot(struct mtp_window *window, struct mtp_snapshot *snapshot, uint64_t time_ns)
{
    const struct mtp_source *source = &window->shared->source;
    snapshot->stale = mtp_shared_source_read(window->shared, time_ns, &window->failure) != 0;
    for (size_t row = 0; row < source->row_count; row++)
        snapshot->totals[row] = source->rows[row].totals;
    copy_details(snapshot, source->parts, source->part_count, source->counters, source->counter_count);
}

static void copy_snapshot(const struct mtp_window *window, struct mtp_snapshot *to,
                          const struct mtp_snapshot *from)
{
    to->time_ns = from->time_ns;
    to->stale = from->stale;
    memcpy(to->totals, from->totals, window->shared->source.row_count * sizeof from->totals[0]);
    copy_details(to, from->parts, from->part_count, from->counters, window->shared->source.counter_count);
}

static const struct mtp_snapshot *span_start(const struct mtp_window *window, enum mtp_span span)
{
    return span == MTP_INTERVAL && window->has_interval ? &window->interval : &window->first;
}

/* The point of a stepwise history that gives the window's latest totals. */
static uint64_t last_step_ns(const struct mtp_window *window, const struct mtp_history *history)
{
    return mtp_history_floor(history, window->ended ? UINT64_MAX : window->last.time_ns);
}

static void note_late_data(const struct mtp_window *window, size_t row, const struct mtp_snapshot *from,
                           struct mtp_figure *figure)
{
    const struct mtp_history *history = window->shared->source.rows[row].history;
    uint64_t missing_ns = mtp_rise(mtp_history_end(history), window->last.time_ns);
    uint64_t from_ns = mtp_history_floor(history, from->time_ns), to_ns = last_step_ns(window, history);
    uint64_t off_ns = from->time_ns - from_ns + mtp_rise(window->last.time_ns, to_ns) +
                      mtp_rise(to_ns, window->last.time_ns);
    bool interpolated = history->stepwise && off_ns > figure->duration_ns / 100;
    /* A part of a run has the rate of the steps that ended in it. */
    if (history->stepwise && to_ns > from_ns && !(window->ended && from == &window->first))
        figure->duration_ns = to_ns - from_ns;
    if (!window->start_known[row] || (history->stepwise && to_ns == from_ns))
        mtp_figure_note(figure, MTP_NOTE_NO_DATA, MTP_ON_ALL, "the source delivered no data");
    else if (window->ended && missing_ns > figure->resolution_ns)
        mtp_figure_note(figure, MTP_NOTE_DATA_MISSING, MTP_ON_ALL,
                        "the source delivered nothing for the last %s", mtp_time_label(missing_ns).text);
    else if (interpolated)
        mtp_figure_note(figure, MTP_NOTE_INTERPOLATED, MTP_ON_ALL,
                        "the source's readings miss the ends of this span by %s",
                        mtp_time_label(off_ns).text);
}

/* With the source's lock held. */
static void make_figure(const struct mtp_window *window, size_t row, const struct mtp_snapshot *from,
                        struct mtp_figure *figure)
{
    mtp_figure_between(&window->shared->source.rows[row], &from->totals[row], &window->last.totals[row],
                       figure);
    figure->duration_ns = mtp_rise(from->time_ns, window->last.time_ns);
    figure->stale = window->last.stale;
    if (figure->late)
        note_late_data(window, row, from, figure);
    if (figure->stale)
        mtp_figure_note(figure, MTP_NOTE_READ_FAILED,
                        figure->bytes[MTP_TOTAL] ? MTP_ON_ALL : MTP_NO_FIGURE(MTP_ON_ALL),
                        "the read at the end failed: %s", window->failure.reason);
    if (from->stale && !figure->late)
        mtp_figure_note(figure, MTP_NOTE_START_FAILED, MTP_ON_ALL,
                        "the read at the start failed, so earlier traffic may be included");
}

struct mtp_window *mtp_window_create(struct mtp_shared_source *shared)
{
    const struct mtp_source *source = &shared->source;
    struct mtp_window *window = malloc(sizeof *window + source->row_count * sizeof window->figures[0]);
    if (!window) {
        mtp_shared_source_close(shared);
        return NULL;
    }
    *window = (struct mtp_window){.shared = shared};
    struct mtp_snapshot *snapshots[] = {&window->first, &window->interval, &window->last};
    for (size_t i = 0; i < MTP_COUNT(snapshots) && source->counter_count; i++) {
        snapshots[i]->counters = malloc(source->counter_count * sizeof *source->counters);
        if (!snapshots[i]->counters) {
            mtp_window_free(window);
            return NULL;
        }
    }
    pthread_mutex_lock(&shared->lock);
    for (size_t i = 0; i < MTP_COUNT(snapshots); i++) {
        snapshots[i]->stale = true;
        copy_details(snapshots[i], NULL, 0, source->counters, source->counter_count);
    }
    for (size_t row = 0; row < source->row_count; row++) {
        const struct mtp_totals *totals = &source->rows[row].totals;
        mtp_figure_between(&source->rows[row], totals, totals, &window->figures[row]);
        mtp_figure_note(&window->figures[row], MTP_NOTE_NOT_STARTED, MTP_ON_ALL,
                        "the session has not been started");
    }
    pthread_mutex_unlock(&shared->lock);
    return window;
}

void mtp_window_free(struct mtp_window *window)
{
    struct mtp_snapshot *snapshots[] = {&window->first, &window->interval, &window->last};
    for (size_t i = 0; i < MTP_COUNT(snapshots); i++) {
        free(snapshots[i]->parts);
        free(snapshots[i]->counters);
    }
    mtp_shared_source_close(window->shared);
    free(window);
}

void mtp_window_begin(struct mtp_window *window)
{
    window->has_interval = window->ended = false;
    memset(window->start_known, 0, sizeof window->start_known);
    pthread_mutex_lock(&window->shared->lock);
    take_snapshot(window, &window->first, 0);
    pthread_mutex_unlock(&window->shared->lock);
}

void mtp_window_set_start(struct mtp_window *window, uint64_t time_ns)
{
    window->first.time_ns = time_ns;
    copy_snapshot(window, &window->last, &window->first);
    pthread_mutex_lock(&window->shared->lock);
    for (size_t row = 0; row < window->shared->source.row_count; row++)
        make_figure(window, row, &window->first, &window->figures[row]);
    pthread_mutex_unlock(&window->shared->lock);
}

/* A late row's totals at either end come from its history, once that reaches so far. */
static void place_late_row(struct mtp_window *window, size_t row, const struct mtp_history *history)
{
    if (!window->start_known[row]) {
        uint64_t *start = window->first.totals[row].bytes;
        uint64_t start_ns = window->first.time_ns;
        mtp_history_at(history, history->stepwise ? mtp_history_floor(history, start_ns) : start_ns, start);
        memcpy(window->interval.totals[row].bytes, start, MTP_DIRECTIONS * sizeof *start);
        window->start_known[row] = mtp_history_end(history) > window->first.time_ns;
    }
    mtp_history_at(history, history->stepwise ? last_step_ns(window, history) : window->last.time_ns,
                   window->last.totals[row].bytes);
}

void mtp_window_update(struct mtp_window *window, uint64_t time_ns, bool ending)
{
    struct mtp_source *source = &window->shared->source;
    pthread_mutex_lock(&window->shared->lock);
    if (ending && source->ops->settle)
        mtp_shared_source_settle(window->shared, time_ns);
    take_snapshot(window, &window->last, time_ns);
    window->last.time_ns = time_ns;
    window->ended = ending;
    for (size_t row = 0; row < source->row_count; row++) {
        if (source->rows[row].history)
            place_late_row(window, row, source->rows[row].history);
        make_figure(window, row, &window->first, &window->figures[row]);
    }
    pthread_mutex_unlock(&window->shared->lock);
}

bool mtp_window_read_fast(struct mtp_window *window, uint64_t time_ns)
{
    struct mtp_source *source = &window->shared->source;
    if (!source->ops->read_fast || source->counter_count || window->last.stale)
        return false;
    /* The first bytes may be what a row that has no figure is waiting for. */
    for (size_t row = 0; row < source->row_count; row++)
        if (!mtp_is_known(window->figures[row].doubts[MTP_READ] & window->figures[row].doubts[MTP_TOTAL]))
            return false;
    pthread_mutex_lock(&window->shared->lock);
    bool enough = source->ops->read_fast(source);
    for (size_t row = 0; enough && row < source->row_count; row++) {
        struct mtp_figure *figure = &window->figures[row];
        figure->duration_ns = mtp_rise(window->first.time_ns, time_ns);
        for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
            figure->bytes[direction] = mtp_rise(window->first.totals[row].bytes[direction],
                                                source->rows[row].totals.bytes[direction]);
    }
    pthread_mutex_unlock(&window->shared->lock);
    return enough;
}

void mtp_window_next_interval(struct mtp_window *window)
{
    window->has_interval = true;
    copy_snapshot(window, &window->interval, &window->last);
}

void mtp_window_figure(struct mtp_window *window, size_t row, enum mtp_span span, struct mtp_figure *figure)
{
    if (span_start(window, span) == &window->first) {
        const struct mtp_figure *whole = &window->figures[row];
        memcpy(figure, whole,
               offsetof(struct mtp_figure, notes) + whole->note_count * sizeof whole->notes[0]);
        return;
    }
    pthread_mutex_lock(&window->shared->lock);
    make_figure(window, row, &window->interval, figure);
    pthread_mutex_unlock(&window->shared->lock);
}

static unsigned staleness_doubt(const struct mtp_snapshot *from, const struct mtp_snapshot *to,
                                uint64_t amount)
{
    return (from->stale ? MTP_DOUBT_ESTIMATED : 0) | (!to->stale ? 0
                                                      : amount   ? MTP_DOUBT_LOW
                                                                 : MTP_DOUBT_UNKNOWN);
}

bool mtp_window_part(const struct mtp_window *window, size_t index, enum mtp_span span, struct mtp_part *part)
{
    if (index >= window->last.part_count)
        return false;
    const struct mtp_snapshot *from = span_start(window, span);
    const struct mtp_part *before = index < from->part_count ? &from->parts[index] : &(struct mtp_part){0};
    *part = window->last.parts[index];
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        part->bytes[direction] = mtp_rise(before->bytes[direction], part->bytes[direction]);
    part->due_ns = mtp_rise(before->due_ns, part->due_ns);
    part->counted_ns = mtp_rise(before->counted_ns, part->counted_ns);
    mtp_add_doubt(part->doubts, MTP_ON_ALL,
                  mtp_coverage_doubt(part->due_ns, part->counted_ns) |
                      staleness_doubt(from, &window->last, part->bytes[MTP_TOTAL]));
    return true;
}

void mtp_window_judge_count(struct mtp_window *window, size_t index, const uint64_t *rises,
                            uint64_t duration_ns, struct mtp_count *count)
{
    const struct mtp_source *source = &window->shared->source;
    struct mtp_counter *counter = &count->counter;
    count->source = source->ops->name;
    count->value = (double)mtp_scale(counter->count, counter->enabled_ns, counter->running_ns);
    bool derived = counter->kind == MTP_COUNTER_DERIVED;
    if (derived) {
        pthread_mutex_lock(&window->shared->lock);
        if (!rises || !source->ops->derive(source, index, rises, duration_ns, &count->value))
            mtp_doubt_counter(counter, MTP_DOUBT_UNKNOWN, "undefined for this span");
        pthread_mutex_unlock(&window->shared->lock);
    }
    if (counter->losses)
        mtp_doubt_counter(counter,
                          derived          ? MTP_DOUBT_ESTIMATED
                          : counter->count ? MTP_DOUBT_LOW
                                           : MTP_DOUBT_UNKNOWN,
                          "counts were lost");
    mtp_doubt_counter(counter, mtp_coverage_doubt(counter->enabled_ns, counter->running_ns), "multiplexed");
}

void mtp_window_count(struct mtp_window *window, size_t index, enum mtp_span span, struct mtp_count *count)
{
    const struct mtp_snapshot *from = span_start(window, span);
    const struct mtp_counter *before = &from->counters[index];
    struct mtp_counter *counter = &count->counter;
    *counter = window->last.counters[index];
    if (counter->kind != MTP_COUNTER_GAUGE)
        counter->count = mtp_rise(before->count, counter->count);
    counter->enabled_ns = mtp_rise(before->enabled_ns, counter->enabled_ns);
    counter->running_ns = mtp_rise(before->running_ns, counter->running_ns);
    counter->losses -= before->losses;
    size_t counter_count = window->shared->source.counter_count;
    uint64_t *rises = counter->kind == MTP_COUNTER_DERIVED ? malloc(counter_count * sizeof *rises) : NULL;
    for (size_t i = 0; rises && i < counter_count; i++)
        rises[i] = mtp_rise(from->counters[i].count, window->last.counters[i].count);
    mtp_window_judge_count(window, index, rises, mtp_rise(from->time_ns, window->last.time_ns), count);
    free(rises);
    mtp_doubt_counter(counter, staleness_doubt(from, &window->last, counter->count), "a read failed");
}

bool mtp_window_late_point(struct mtp_window *window, size_t row, uint64_t after_ns, struct mtp_point *point)
{
    pthread_mutex_lock(&window->shared->lock);
    const struct mtp_point *next =
        mtp_history_after(window->shared->source.rows[row].history, MTP_MAX(after_ns, window->first.time_ns));
    bool found = window->start_known[row] && next && next->time_ns < window->last.time_ns;
    if (found) {
        point->time_ns = next->time_ns;
        for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
            point->bytes[direction] =
                mtp_rise(window->first.totals[row].bytes[direction], next->bytes[direction]);
    }
    pthread_mutex_unlock(&window->shared->lock);
    return found;
}
