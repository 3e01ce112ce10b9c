#include "core/regions/tally.h"

#include "core/regions/histogram.h"
#include "core/regions/overlap.h"
#include "os/size.h"
#include "os/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A region is too short if it is not this many times the source's resolution, or the cost of a read. */
    LONG_ENOUGH = 10,
};

struct open_instance {
    int32_t pid, tid;
    uint32_t serial, read_rows;
    uint64_t before_ns, after_ns;
    struct mtp_level levels[MTP_MAX_ROWS];
};

struct row_tally {
    struct mtp_overlap bytes[MTP_DIRECTIONS];
    struct mtp_histogram totals;
    uint64_t due_ns, counted_ns;
    uint64_t unread; /* instances that are missing from the bytes */
};

struct mtp_tally {
    char name[MTP_MAX_REGION_NAME + 1];
    size_t row_count;
    struct open_instance *open;
    size_t open_count, open_capacity;
    uint64_t count;
    uint64_t reading_ns;
    struct mtp_histogram durations;
    struct mtp_overlap time;
    struct row_tally rows[];
};

struct mtp_tally *mtp_tally_create(const char *name, size_t rows)
{
    struct mtp_tally *tally = calloc(1, sizeof *tally + rows * sizeof tally->rows[0]);
    if (tally) {
        mtp_copy(tally->name, sizeof tally->name, name);
        tally->row_count = rows;
    }
    return tally;
}

void mtp_tally_destroy(struct mtp_tally *tally)
{
    for (size_t row = 0; row < tally->row_count; row++) {
        mtp_histogram_free(&tally->rows[row].totals);
        for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
            mtp_overlap_free(&tally->rows[row].bytes[direction]);
    }
    mtp_histogram_free(&tally->durations);
    mtp_overlap_free(&tally->time);
    free(tally->open);
    free(tally);
}

const char *mtp_tally_name(const struct mtp_tally *tally)
{
    return tally->name;
}

bool mtp_tally_begin(struct mtp_tally *tally, const struct mtp_marker_event *event)
{
    if (tally->open_count == tally->open_capacity) {
        struct open_instance *grown = mtp_grow(tally->open, tally->open_capacity, sizeof *grown);
        if (!grown)
            return false;
        tally->open = grown;
        tally->open_capacity++;
    }
    struct open_instance *open = &tally->open[tally->open_count++];
    open->pid = event->pid;
    open->tid = event->tid;
    open->serial = event->begins;
    open->read_rows = event->read_rows;
    open->before_ns = event->before_ns;
    open->after_ns = event->after_ns;
    memcpy(open->levels, event->levels, tally->row_count * sizeof open->levels[0]);
    return true;
}

static bool begins_within_time(uint64_t from_ns, uint64_t to_ns, const void *user)
{
    const struct mtp_tally *tally = user;
    for (const struct open_instance *open = tally->open; open < tally->open + tally->open_count; open++)
        if (open->after_ns > from_ns && open->after_ns < to_ns)
            return true;
    return false;
}

struct column {
    const struct mtp_tally *tally;
    size_t row;
    int direction;
};

static bool begins_within_bytes(uint64_t from, uint64_t to, const void *user)
{
    const struct column *column = user;
    for (size_t i = 0; i < column->tally->open_count; i++) {
        uint64_t begin = column->tally->open[i].levels[column->row].bytes[column->direction];
        if ((column->tally->open[i].read_rows >> column->row & 1) && begin > from && begin < to)
            return true;
    }
    return false;
}

/* False if the instance is missing from the row's statistics: its counters never ran, or memory ran out. */
static bool measure_row(struct mtp_tally *tally, size_t row, const struct mtp_level *from,
                        const struct mtp_level *to, uint64_t bytes[MTP_DIRECTIONS])
{
    struct row_tally *row_tally = &tally->rows[row];
    uint64_t counted_ns = mtp_rise(from->counted_ns, to->counted_ns);
    uint64_t due_ns = mtp_rise(from->most_due_ns, to->least_due_ns);
    if (counted_ns >= due_ns - due_ns / 100)
        due_ns = counted_ns;
    row_tally->counted_ns += counted_ns;
    row_tally->due_ns += due_ns;
    bool kept = counted_ns > 0 || due_ns == 0;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        bytes[direction] = mtp_rise(from->bytes[direction], to->bytes[direction]);
        kept &= mtp_overlap_add(&row_tally->bytes[direction], from->bytes[direction], to->bytes[direction],
                                begins_within_bytes, &(struct column){tally, row, direction});
    }
    mtp_scale_bytes(bytes, due_ns, counted_ns);
    return kept && mtp_histogram_add(&row_tally->totals, bytes[MTP_TOTAL]);
}

static void finish(struct mtp_tally *tally, const struct open_instance *open,
                   const struct mtp_marker_event *end, struct mtp_instance *instance)
{
    instance->name = tally->name;
    instance->pid = open->pid;
    instance->tid = open->tid;
    instance->finished = true;
    instance->start_ns = open->after_ns;
    instance->end_ns = MTP_MAX(open->after_ns, end->before_ns);
    instance->read_rows = 0;

    for (size_t row = 0; row < tally->row_count; row++) {
        if (((open->read_rows & end->read_rows) >> row & 1) &&
            measure_row(tally, row, &open->levels[row], &end->levels[row], instance->bytes[row])) {
            memcpy(instance->from[row], open->levels[row].bytes, sizeof instance->from[row]);
            instance->read_rows |= 1U << row;
        } else {
            tally->rows[row].unread++;
        }
    }
    mtp_overlap_add(&tally->time, instance->start_ns, instance->end_ns, begins_within_time, tally);
    mtp_histogram_add(&tally->durations, instance->end_ns - instance->start_ns);
    tally->reading_ns += mtp_rise(open->before_ns, open->after_ns) + mtp_rise(end->before_ns, end->after_ns);
    tally->count++;
}

bool mtp_tally_end(struct mtp_tally *tally, const struct mtp_marker_event *event,
                   struct mtp_instance *instance)
{
    for (size_t i = tally->open_count; i-- > 0;) {
        struct open_instance *open = &tally->open[i];
        if (open->serial != event->ends || open->tid != event->tid || open->pid != event->pid)
            continue;
        finish(tally, open, event, instance);
        if (i != --tally->open_count)
            *open = tally->open[tally->open_count];
        return true;
    }
    return false;
}

void mtp_tally_each_open(const struct mtp_tally *tally, mtp_instance_fn *visit, void *user)
{
    for (const struct open_instance *open = tally->open; open < tally->open + tally->open_count; open++)
        visit(
            &(struct mtp_instance){
                .name = tally->name, .pid = open->pid, .tid = open->tid, .start_ns = open->after_ns},
            user);
}

void mtp_tally_summary(const struct mtp_tally *tally, struct mtp_region_summary *summary)
{
    *summary = (struct mtp_region_summary){
        .name = tally->name,
        .count = tally->count,
        .unfinished = tally->open_count,
        .duration_ns = tally->time.covered,
        .median_ns = mtp_histogram_percentile(&tally->durations, 50),
        .read_cost_ns = tally->count ? tally->reading_ns / (2 * tally->count) : 0,
    };
}

static bool note_shortness(const struct mtp_region_summary *summary, struct mtp_figure *figure)
{
    struct mtp_label median = mtp_time_label(summary->median_ns);
    if (summary->median_ns / LONG_ENOUGH < figure->resolution_ns)
        mtp_figure_note(figure, MTP_NOTE_REGION_TOO_SHORT, MTP_ON_ALL,
                        "the median instance takes %s, and this source resolves only %s", median.text,
                        mtp_time_label(figure->resolution_ns).text);
    else if (summary->median_ns / LONG_ENOUGH < summary->read_cost_ns &&
             mtp_has_rate(figure->doubts[MTP_TOTAL]))
        mtp_figure_note(figure, MTP_NOTE_REGION_TOO_SHORT, MTP_ON_NONE,
                        "the median instance takes %s, and the reads at each end %s: they disturb it",
                        median.text, mtp_time_label(summary->read_cost_ns).text);
    else
        return false;
    return true;
}

void mtp_tally_figure(const struct mtp_tally *tally, size_t row, struct mtp_region_figure *result)
{
    const struct row_tally *row_tally = &tally->rows[row];
    struct mtp_region_summary summary;
    mtp_tally_summary(tally, &summary);
    struct mtp_figure *figure = &result->figure;
    figure->note_count = 0;
    figure->duration_ns = summary.duration_ns;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        figure->bytes[direction] = row_tally->bytes[direction].covered;
    bool guessed = row_tally->bytes[MTP_TOTAL].guessed > figure->bytes[MTP_TOTAL] / 1000;
    mtp_scale_bytes(figure->bytes, row_tally->due_ns, row_tally->counted_ns);
    result->median_bytes = mtp_histogram_percentile(&row_tally->totals, 50);
    result->p95_bytes = mtp_histogram_percentile(&row_tally->totals, 95);
    result->max_bytes = row_tally->totals.max;
    result->too_short = false;

    if (tally->count == 0) {
        mtp_figure_note(figure, MTP_NOTE_NEVER_FINISHED, MTP_ON_ALL, "no instance ended");
        return;
    }
    mtp_figure_note_coverage(figure, row_tally->due_ns, row_tally->counted_ns);
    if (row_tally->unread)
        mtp_figure_note(figure, MTP_NOTE_READ_FAILED, row_tally->totals.count ? MTP_ON_ALL : MTP_NO_FIGURE(MTP_ON_ALL),
                        "the source had no reading for %" PRIu64 " of %" PRIu64 " instances",
                        row_tally->unread, tally->count);
    if (figure->late)
        mtp_figure_note(figure, MTP_NOTE_INTERPOLATED, MTP_ON_ALL,
                        "interpolated between the source's samples");
    if (guessed)
        mtp_figure_note(figure, MTP_NOTE_OVERLAP_GUESSED, MTP_ON_ALL,
            "a thread reported so late that what it shared with other instances had to be estimated");
    result->too_short = note_shortness(&summary, figure);
}
