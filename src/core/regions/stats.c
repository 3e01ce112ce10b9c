#include "core/regions/stats.h"

#include "core/regions/overlap.h"
#include "os/size.h"
#include "os/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A region is too short if it is not this many times the source's resolution, or the cost of a read. */
    LONG_ENOUGH = 10,
    /* Instances follow each other closely if the gaps are under one part in so many of their time. */
    GAP_PARTS = 20,
    /* What the `ends` of an open instance's marker holds. */
    IS_WARM_UP = 1,
    FOLLOWS_ANOTHER = 2,
};

/* Which of these a total uses follows from its unit. */
struct total_stats {
    struct mtp_overlap covered;   /* bytes and events: what instances share counts once */
    struct mtp_distribution each; /* bytes */
    uint64_t sum, scaled_sum;     /* of the rises, as they were read and once scaled for multiplexing */
    uint64_t unread;              /* instances that are missing, in a row's or a counter's first total */
};

struct row_stats {
    uint64_t due_ns, counted_ns;
    uint32_t marked[MTP_NOTE_CODES]; /* the instances that each incident fell in */
};

struct mtp_region_stats {
    char name[MTP_MAX_REGION_NAME + 1];
    const struct mtp_total_list *list;
    uint64_t *open; /* the marker that began each open instance, with flags for its `ends` */
    size_t open_count, open_capacity;
    uint64_t to_skip, skipped, count;
    uint64_t reading_ns;
    struct mtp_distribution durations;
    struct mtp_overlap time;
    struct row_stats *rows;
    struct total_stats totals[];
};

static size_t marker_size(const struct mtp_region_stats *stats)
{
    return sizeof(struct mtp_marker) + stats->list->count * sizeof(uint64_t);
}

static struct mtp_marker *open_marker(const struct mtp_region_stats *stats, size_t index)
{
    return (struct mtp_marker *)(stats->open + index * (MTP_MARKER_WORDS + stats->list->count));
}

struct mtp_region_stats *mtp_region_stats_create(const char *name, const struct mtp_total_list *totals,
                                                 uint64_t skip)
{
    struct mtp_region_stats *stats = calloc(1, sizeof *stats + totals->count * sizeof stats->totals[0]);
    if (!stats || !(stats->rows = calloc(totals->row_count + 1, sizeof *stats->rows))) {
        free(stats);
        return NULL;
    }
    mtp_copy(stats->name, sizeof stats->name, name);
    stats->list = totals;
    stats->to_skip = skip;
    return stats;
}

void mtp_region_stats_destroy(struct mtp_region_stats *stats)
{
    for (size_t i = 0; i < stats->list->count; i++) {
        mtp_overlap_free(&stats->totals[i].covered);
        mtp_distribution_free(&stats->totals[i].each);
    }
    mtp_distribution_free(&stats->durations);
    mtp_overlap_free(&stats->time);
    free(stats->open);
    free(stats->rows);
    free(stats);
}

const char *mtp_region_stats_name(const struct mtp_region_stats *stats)
{
    return stats->name;
}

/* One place more than is open holds the instance that has just ended. */
bool mtp_region_stats_begin(struct mtp_region_stats *stats, const struct mtp_marker *marker)
{
    while (stats->open_capacity < stats->open_count + 2) {
        uint64_t *grown = mtp_grow(stats->open, stats->open_capacity, marker_size(stats));
        if (!grown)
            return false;
        stats->open = grown;
        stats->open_capacity++;
    }
    struct mtp_marker *open = memcpy(open_marker(stats, stats->open_count++), marker, marker_size(stats));
    open->ends = (stats->to_skip ? IS_WARM_UP : 0) | (marker->ends ? FOLLOWS_ANOTHER : 0);
    stats->to_skip -= stats->to_skip > 0;
    return true;
}

/* A word of a marker, in each open instance. */
struct open_values {
    const struct mtp_region_stats *stats;
    size_t word;
};

static bool begins_within(uint64_t from, uint64_t to, const void *user)
{
    const struct open_values *values = user;
    for (size_t i = 0; i < values->stats->open_count; i++) {
        uint64_t begin = ((const uint64_t *)open_marker(values->stats, i))[values->word];
        if (begin > from && begin < to)
            return true;
    }
    return false;
}

static bool add_total(struct mtp_region_stats *stats, size_t total, uint64_t from, uint64_t to,
                      uint64_t *rise)
{
    enum mtp_total_unit unit = stats->list->items[total].unit;
    *rise = unit == MTP_UNIT_LEVEL ? to : mtp_rise(from, to);
    stats->totals[total].sum += *rise;
    return (unit != MTP_UNIT_BYTES && unit != MTP_UNIT_EVENTS) ||
           mtp_overlap_add(&stats->totals[total].covered, from, to, begins_within,
                           &(struct open_values){stats, MTP_MARKER_WORDS + total});
}

/* False if the instance is missing from the row's statistics: its ends were read in different ways, its
 * counters never ran, or memory ran out. */
static bool add_row(struct mtp_region_stats *stats, size_t row, const uint64_t *from, const uint64_t *to,
                    bool was_shared, uint64_t *rises)
{
    bool unscaled = to[MTP_ROW_AS_OF_NS] == 0;
    if (unscaled != (from[MTP_ROW_AS_OF_NS] == 0))
        return false;
    uint64_t counted_ns = mtp_rise(from[MTP_ROW_COUNTED_NS], to[MTP_ROW_COUNTED_NS]);
    uint64_t due_ns = mtp_rise(from[MTP_ROW_MOST_DUE_NS], to[MTP_ROW_LEAST_DUE_NS]);
    /* The groups' clocks differ a little by themselves, which the source can tell from sharing and we cannot.
     */
    if (unscaled && counted_ns >= due_ns - (was_shared ? 0 : due_ns / 100))
        due_ns = counted_ns;
    rises[MTP_ROW_COUNTED_NS] = counted_ns;
    rises[MTP_ROW_LEAST_DUE_NS] = due_ns;
    stats->rows[row].counted_ns += counted_ns;
    stats->rows[row].due_ns += due_ns;
    bool kept = counted_ns > 0 || due_ns == 0;
    size_t first = row * MTP_ROW_TOTALS;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        kept &= add_total(stats, first + direction, from[direction], to[direction], &rises[direction]);
    if (unscaled && due_ns != counted_ns)
        mtp_scale_bytes(rises, due_ns, counted_ns);
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        stats->totals[first + direction].scaled_sum += rises[direction];
        kept = kept && mtp_distribution_add(&stats->totals[first + direction].each, rises[direction]);
    }
    return kept;
}

static bool add_row_and_incidents(struct mtp_region_stats *stats, size_t row, const struct mtp_marker *begin,
                                  const struct mtp_marker *end, struct mtp_instance *instance)
{
    size_t at = row * MTP_ROW_TOTALS;
    if (begin->totals[at + MTP_TOTAL] == MTP_NO_READING || end->totals[at + MTP_TOTAL] == MTP_NO_READING)
        return false;
    uint64_t *rises = instance->rises + at;
    struct mtp_note_set logged = mtp_total_list_incidents(stats->list, row, begin, end);
    bool was_shared = mtp_note_set_next(&logged, MTP_NOTE_MULTIPLEXED) == MTP_NOTE_MULTIPLEXED;
    if (!add_row(stats, row, begin->totals + at, end->totals + at, was_shared, rises))
        return false;
    /* Whether this very instance was multiplexed, its own times tell better than the log. */
    MTP_EACH_NOTE (code, &logged) {
        if (code == MTP_NOTE_MULTIPLEXED)
            continue;
        mtp_note_set_add(&instance->incidents[row], code);
        stats->rows[row].marked[code] += stats->rows[row].marked[code] < UINT32_MAX;
    }
    if (rises[MTP_ROW_COUNTED_NS] < rises[MTP_ROW_LEAST_DUE_NS])
        mtp_note_set_add(&instance->incidents[row], MTP_NOTE_MULTIPLEXED);
    return true;
}

static void finish(struct mtp_region_stats *stats, const struct mtp_marker *begin,
                   const struct mtp_marker *end, struct mtp_instance *instance)
{
    const struct mtp_total_list *list = stats->list;
    for (size_t row = 0, at = 0; row < list->row_count; row++, at += MTP_ROW_TOTALS) {
        instance->incidents[row] = (struct mtp_note_set){0};
        if (!add_row_and_incidents(stats, row, begin, end, instance)) {
            instance->rises[at] = MTP_NO_READING;
            stats->totals[at].unread++;
        }
    }
    for (size_t at = list->row_count * MTP_ROW_TOTALS; at < list->count; at += MTP_COUNTER_TOTALS) {
        bool kept = begin->totals[at] != MTP_NO_READING && end->totals[at] != MTP_NO_READING;
        for (size_t i = at; kept && i < at + MTP_COUNTER_TOTALS; i++)
            kept = add_total(stats, i, begin->totals[i], end->totals[i], &instance->rises[i]);
        if (!kept) {
            instance->rises[at] = MTP_NO_READING;
            stats->totals[at].unread++;
        }
    }
    mtp_overlap_add(&stats->time, instance->start_ns, instance->end_ns, begins_within,
                    &(struct open_values){stats, offsetof(struct mtp_marker, after_ns) / sizeof(uint64_t)});
    mtp_distribution_add(&stats->durations, instance->end_ns - instance->start_ns);
    stats->reading_ns +=
        mtp_rise(begin->before_ns, begin->after_ns) + mtp_rise(end->before_ns, end->after_ns);
    stats->count++;
}

static void describe(const struct mtp_region_stats *stats, const struct mtp_marker *begin,
                     struct mtp_instance *instance)
{
    instance->name = stats->name;
    instance->state = MTP_UNFINISHED;
    instance->pid = begin->pid;
    instance->tid = begin->tid;
    instance->start_ns = begin->after_ns;
    instance->from = begin->totals;
}

bool mtp_region_stats_end(struct mtp_region_stats *stats, const struct mtp_marker *marker,
                          struct mtp_instance *instance)
{
    for (size_t i = stats->open_count; i-- > 0;) {
        struct mtp_marker *open = open_marker(stats, i);
        if (open->begins != marker->ends || open->thread != marker->thread)
            continue;
        const struct mtp_marker *begin =
            memcpy(open_marker(stats, stats->open_count), open, marker_size(stats));
        describe(stats, begin, instance);
        instance->state = begin->ends & IS_WARM_UP ? MTP_SKIPPED : MTP_FINISHED;
        instance->end_ns = MTP_MAX(begin->after_ns, marker->before_ns);
        if (instance->state == MTP_SKIPPED)
            stats->skipped++;
        else
            finish(stats, begin, marker, instance);
        if (i != --stats->open_count)
            memcpy(open, open_marker(stats, stats->open_count), marker_size(stats));
        return true;
    }
    return false;
}

bool mtp_region_stats_unfinished(const struct mtp_region_stats *stats, size_t index,
                                 struct mtp_instance *instance)
{
    if (index < stats->open_count)
        describe(stats, open_marker(stats, index), instance);
    return index < stats->open_count;
}

pid_t mtp_region_stats_abandoned_by(const struct mtp_region_stats *stats, pid_t except, uint64_t end_ns)
{
    for (size_t i = 0; i < stats->open_count; i++) {
        const struct mtp_marker *open = open_marker(stats, i);
        if (!open->ends && open->pid != except && mtp_rise(open->after_ns, end_ns) > stats->durations.max)
            return open->pid;
    }
    return 0;
}

void mtp_region_stats_summary(struct mtp_region_stats *stats, struct mtp_region_summary *summary)
{
    *summary = (struct mtp_region_summary){
        .name = stats->name,
        .count = stats->count,
        .unfinished = stats->open_count,
        .skipped = stats->skipped,
        .duration_ns = stats->time.covered,
        .read_cost_ns = stats->count ? stats->reading_ns / (2 * stats->count) : 0,
    };
    mtp_distribution_describe(&stats->durations, summary->time_ns);
}

/* A slow source spreads its bytes evenly over time. The sum survives that only if the instances fill it. */
static void note_evening_out(const struct mtp_overlap *time, struct mtp_figure *figure)
{
    uint64_t extent_ns = mtp_overlap_extent(time);
    mtp_figure_note(figure, MTP_NOTE_FEW_SAMPLES, MTP_ON_ALL, "so p95 and the worst are evened out");
    if (extent_ns - time->covered > extent_ns / GAP_PARTS || extent_ns / LONG_ENOUGH < figure->resolution_ns)
        mtp_figure_note(figure, MTP_NOTE_MIXED_WITH_GAPS, MTP_ON_ALL,
                        "an instance gets the average rate around it, whatever it moved itself");
}

static bool note_shortness(const struct mtp_region_summary *summary, const struct mtp_overlap *time,
                           struct mtp_figure *figure)
{
    uint64_t median_ns = summary->time_ns[MTP_MEDIAN].value;
    struct mtp_label median = mtp_time_label(median_ns);
    if (median_ns / LONG_ENOUGH < figure->resolution_ns) {
        mtp_figure_note(figure, MTP_NOTE_REGION_TOO_SHORT, MTP_ON_ALL,
                        "the median instance takes %s, and this source resolves only %s", median.text,
                        mtp_time_label(figure->resolution_ns).text);
        note_evening_out(time, figure);
    } else if (median_ns / LONG_ENOUGH < summary->read_cost_ns && mtp_has_rate(figure->doubts[MTP_TOTAL])) {
        mtp_figure_note(figure, MTP_NOTE_REGION_TOO_SHORT, MTP_ON_NONE,
                        "the median instance takes %s, and the reads at each end %s: they disturb it",
                        median.text, mtp_time_label(summary->read_cost_ns).text);
    } else {
        return false;
    }
    return true;
}

static void take_source_notes(const struct mtp_region_stats *stats, size_t row,
                              const struct mtp_figure *whole, struct mtp_figure *figure)
{
    for (const struct mtp_figure_note *note = whole->notes; note < whole->notes + whole->note_count; note++) {
        uint32_t marked = note->reach == MTP_REACH_PASSING ? stats->rows[row].marked[note->code] : 0;
        if (note->reach == MTP_REACH_STANDING || note->reach == MTP_REACH_UNDATED)
            mtp_figure_take_doubts(figure, note);
        if (!marked)
            continue;
        struct mtp_figure_note *own = &figure->notes[figure->note_count++];
        *own = *note;
        /* Bytes in the wrong instance are no fault of the whole run, but they are of the region. */
        mtp_add_doubt(own->doubts, MTP_ON_ALL, mtp_note_instance_doubts(note->code));
        mtp_figure_take_doubts(figure, own);
        snprintf(own->text, sizeof own->text, "in %" PRIu32 " of %" PRIu64 " instances: %.*s", marked,
                 stats->count, MTP_NOTE_SIZE, note->text);
    }
}

void mtp_region_stats_figure(struct mtp_region_stats *stats, size_t row, const struct mtp_figure *whole,
                             struct mtp_region_figure *result)
{
    const struct row_stats *row_stats = &stats->rows[row];
    struct total_stats *totals = &stats->totals[row * MTP_ROW_TOTALS];
    struct mtp_region_summary summary;
    mtp_region_stats_summary(stats, &summary);
    struct mtp_figure *figure = memcpy(&result->figure, whole, offsetof(struct mtp_figure, notes));
    figure->note_count = 0;
    figure->duration_ns = summary.duration_ns;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        figure->doubts[direction] = MTP_DOUBT_NONE;
        figure->bytes[direction] =
            mtp_scale(totals[direction].covered.covered, totals[direction].scaled_sum, totals[direction].sum);
        if (totals[direction].covered.covered == totals[direction].sum)
            figure->bytes[direction] = totals[direction].scaled_sum;
        mtp_distribution_describe(&totals[direction].each, result->per_instance.of[direction]);
    }
    bool guessed = totals[MTP_TOTAL].covered.guessed > figure->bytes[MTP_TOTAL] / 1000;
    result->too_short = false;

    take_source_notes(stats, row, whole, figure);
    if (stats->count == 0) {
        mtp_figure_note(figure, MTP_NOTE_NEVER_FINISHED, MTP_ON_ALL, "no instance ended%s",
                        stats->skipped ? " but those that were skipped" : "");
        return;
    }
    mtp_figure_note_coverage(figure, row_stats->due_ns, row_stats->counted_ns);
    if (totals->unread)
        mtp_figure_note(figure, MTP_NOTE_READ_FAILED,
                        totals[MTP_TOTAL].each.count ? MTP_ON_ALL : MTP_NO_FIGURE(MTP_ON_ALL),
                        "the source had no reading for %" PRIu64 " of %" PRIu64 " instances", totals->unread,
                        stats->count);
    if (figure->late)
        mtp_figure_note(figure, MTP_NOTE_INTERPOLATED, MTP_ON_ALL,
                        "interpolated between the source's samples");
    if (stats->durations.sum > (double)summary.duration_ns)
        mtp_figure_note(figure, MTP_NOTE_INSTANCES_OVERLAP, MTP_ON_ALL,
                        "instances overlap, so the bytes of each include the others'");
    if (guessed)
        mtp_figure_note(
            figure, MTP_NOTE_OVERLAP_GUESSED, MTP_ON_ALL,
            "a thread reported so late that what it shared with other instances had to be estimated");
    result->too_short = note_shortness(&summary, &stats->time, figure);
}

double mtp_percentile_error(const struct mtp_per_instance *per_instance)
{
    double error = 0;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        for (int statistic = MTP_MEDIAN; statistic <= MTP_P95; statistic++) {
            const struct mtp_estimate *estimate = &per_instance->of[direction][statistic];
            if (estimate->least)
                error = MTP_MAX(error, (double)(estimate->most - estimate->least) / (double)estimate->least);
        }
    }
    return error;
}

uint64_t mtp_region_stats_total(const struct mtp_region_stats *stats, size_t total, uint64_t *unread)
{
    const struct total_stats *own = &stats->totals[total];
    enum mtp_total_unit unit = stats->list->items[total].unit;
    *unread = own->unread;
    if (unit == MTP_UNIT_LEVEL)
        return stats->count > own->unread ? own->sum / (stats->count - own->unread) : 0;
    return unit == MTP_UNIT_EVENTS ? own->covered.covered : own->sum;
}
