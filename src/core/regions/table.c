#include "core/regions/table.h"

#include "core/session_state.h"
#include "os/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
    HASH_SLOTS = 2 * MTP_MAX_REGIONS,
    MAX_WAITING_BYTES = 16 << 20,
};
#define LONGEST_WAIT_NS (3 * MTP_SECOND)

/* Followed by the marker. */
struct waiting {
    uint64_t region, arrival;
};

static size_t waiting_words(const struct mtp_region_table *table)
{
    return sizeof(struct waiting) / sizeof(uint64_t) + MTP_MARKER_WORDS + table->session->totals.count;
}

static struct waiting *waiting_at(const struct mtp_region_table *table, size_t index)
{
    return (struct waiting *)(table->waiting + index * waiting_words(table));
}

static struct mtp_marker *marker_of(const struct waiting *waiting)
{
    return (struct mtp_marker *)(waiting + 1);
}

static uint64_t instances_to_skip(const struct mtp_region_table *table, const char *name)
{
    const struct mtp_skip *best = NULL;
    for (const struct mtp_skip *skip = table->skips; skip < table->skips + table->skip_count; skip++)
        if (!strcmp(skip->region, name) || (!skip->region[0] && !(best && best->region[0])))
            best = skip;
    return best ? best->count : 0;
}

static bool add_region(struct mtp_region_table *table, const char *name)
{
    struct mtp_region_stats **regions =
        mtp_grow(table->regions, table->count, sizeof(struct mtp_region_stats *));
    if (!regions)
        return false;
    table->regions = regions;
    regions[table->count] = mtp_region_stats_create(name, &table->session->totals,
                                                    table->skips ? instances_to_skip(table, name) : 0);
    return regions[table->count] && ++table->count;
}

/* The name's slot, or the empty one where it belongs. */
static size_t slot_of(const struct mtp_region_table *table, const char *name)
{
    size_t slot = mtp_hash(name, strlen(name)) % HASH_SLOTS;
    while (table->by_name[slot] &&
           strcmp(mtp_region_stats_name(table->regions[table->by_name[slot] - 1]), name) != 0)
        slot = (slot + 1) % HASH_SLOTS;
    return slot;
}

bool mtp_region_table_has(const struct mtp_region_table *table, const char *name)
{
    return table->by_name && table->by_name[slot_of(table, name)];
}

/* Its index + 1, or 0 if there is none. */
static size_t find_region(struct mtp_region_table *table, const char *name, bool create)
{
    size_t slot = slot_of(table, name);
    if (table->by_name[slot])
        return table->by_name[slot];
    if (create && table->count == MTP_MAX_REGIONS)
        table->unnamed++;
    else if (create && add_region(table, name))
        table->by_name[slot] = (uint16_t)table->count;
    else
        table->lost += create;
    return table->by_name[slot];
}

static void count_marker(struct mtp_region_table *table, struct mtp_region_stats *region,
                         const struct mtp_marker *marker)
{
    if (marker->ends && mtp_region_stats_end(region, marker, &table->instance)) {
        table->open_count--;
        if (table->on_instance)
            table->on_instance(&table->instance, table->user);
    }
    if (!marker->begins)
        return;
    if (table->open_count < MTP_MAX_OPEN_REGIONS && mtp_region_stats_begin(region, marker))
        table->open_count++;
    else
        table->lost++;
}

static int compare_waiting(const void *a, const void *b)
{
    uint64_t a_ns = marker_of(a)->after_ns;
    uint64_t b_ns = marker_of(b)->after_ns;
    if (a_ns != b_ns)
        return a_ns < b_ns ? -1 : 1;
    return ((const struct waiting *)a)->arrival < ((const struct waiting *)b)->arrival ? -1 : 1;
}

/* Each process has a ring of its own, so markers come out of order; but warm-up is the first to begin. */
static void count_waiting(struct mtp_region_table *table, size_t regardless)
{
    if (table->out_of_order)
        qsort(waiting_at(table, table->first_waiting), table->end_waiting - table->first_waiting,
              waiting_words(table) * sizeof(uint64_t), compare_waiting);
    table->out_of_order = false;
    uint64_t overdue_ns = mtp_rise(LONGEST_WAIT_NS, mtp_now_ns());
    for (size_t done = 0; table->first_waiting < table->end_waiting; done++, table->first_waiting++) {
        const struct waiting *waiting = waiting_at(table, table->first_waiting);
        struct mtp_marker *marker = marker_of(waiting);
        if (!mtp_total_list_complete(&table->session->totals, marker, false)) {
            if (done >= regardless && marker->after_ns > overdue_ns)
                return;
            mtp_total_list_check(&table->session->totals, marker->after_ns);
            mtp_total_list_complete(&table->session->totals, marker, true);
        }
        count_marker(table, table->regions[waiting->region], marker);
    }
    table->first_waiting = table->end_waiting = 0;
}

void mtp_region_table_catch_up(struct mtp_region_table *table, bool all)
{
    if (table->end_waiting)
        count_waiting(table, all ? SIZE_MAX : 0);
}

static bool make_room(struct mtp_region_table *table)
{
    size_t size = waiting_words(table) * sizeof(uint64_t);
    size_t half = table->waiting_capacity / 2;
    if (table->end_waiting - table->first_waiting >= half) {
        size_t capacity = 2 * table->waiting_capacity + 2;
        uint64_t *grown =
            capacity * size <= MAX_WAITING_BYTES ? realloc(table->waiting, capacity * size) : NULL;
        if (grown) {
            table->waiting = grown;
            table->waiting_capacity = capacity;
            return true;
        }
        if (table->end_waiting)
            count_waiting(table, half);
    }
    table->end_waiting -= table->first_waiting;
    if (table->end_waiting)
        memmove(table->waiting, waiting_at(table, table->first_waiting), table->end_waiting * size);
    table->first_waiting = 0;
    return table->end_waiting < table->waiting_capacity;
}

/* A run with no markers pays for none of this. */
static bool prepare(struct mtp_region_table *table)
{
    const struct mtp_total_list *totals = &table->session->totals;
    struct mtp_instance *instance = &table->instance;
    if (!instance->rises)
        instance->rises = calloc(totals->count + 1, sizeof *instance->rises);
    if (!instance->incidents)
        instance->incidents = calloc(totals->row_count + 1, sizeof *instance->incidents);
    if (instance->rises && instance->incidents)
        table->by_name = calloc(HASH_SLOTS, sizeof *table->by_name);
    return table->by_name != NULL;
}

void mtp_region_table_add(struct mtp_region_table *table, const struct mtp_marker *marker, const char *name)
{
    if (!marker || (!marker->begins && !marker->ends) || (!table->by_name && !prepare(table)) ||
        (table->end_waiting == table->waiting_capacity && !make_room(table))) {
        table->lost++;
        return;
    }
    size_t region = find_region(table, name, marker->begins != 0);
    if (!region)
        return;
    struct waiting *waiting = waiting_at(table, table->end_waiting);
    table->out_of_order |= table->end_waiting > table->first_waiting &&
                           marker_of(waiting_at(table, table->end_waiting - 1))->after_ns > marker->after_ns;
    table->end_waiting++;
    *waiting = (struct waiting){region - 1, table->arrivals++};
    memcpy(marker_of(waiting), marker, waiting_words(table) * sizeof(uint64_t) - sizeof *waiting);
    const struct mtp_total_list *totals = &table->session->totals;
    pid_t only_tid = table->session->only_tid;
    for (size_t i = 0; only_tid && marker->tid != only_tid && i < totals->count; i++)
        if (totals->items[i].shared->source.ops->flags & MTP_SOURCE_FOLLOWS_TARGET)
            marker_of(waiting)->totals[i] = MTP_NO_READING;
}

void mtp_region_table_clear(struct mtp_region_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        mtp_region_stats_destroy(table->regions[i]);
    free(table->regions);
    free(table->by_name);
    free(table->waiting);
    free(table->instance.rises);
    free(table->instance.incidents);
    size_t kept = offsetof(struct mtp_region_table, regions);
    memset((char *)table + kept, 0, sizeof *table - kept);
}

void mtp_region_table_figure(const struct mtp_region_table *table, size_t region, size_t row,
                             struct mtp_region_figure *result)
{
    struct mtp_figure whole;
    mtp_session_figure(table->session, row, MTP_WHOLE, &whole);
    mtp_region_stats_figure(table->regions[region], row, &whole, result);
    if (table->lost)
        mtp_figure_note(&result->figure, MTP_NOTE_MARKERS_LOST, MTP_ON_ALL,
                        "markers were lost, and may have been this region's");
}

/* `totals` are the rises of all the counters of the event's source, or NULL if there are none. */
static void judge_count(struct mtp_session *session, const struct mtp_place *event, const uint64_t *totals,
                        uint64_t duration_ns, struct mtp_count *count)
{
    struct mtp_window *window = event->window;
    struct mtp_counter *counter = &count->counter;
    const uint64_t *own =
        totals ? totals + event->index * MTP_COUNTER_TOTALS : (uint64_t[MTP_COUNTER_TOTALS]){0};
    pthread_mutex_lock(&session->lock);
    *counter = window->last.counters[event->index];
    mtp_doubt_counter(counter, session->added_doubts, session->added_note);
    pthread_mutex_unlock(&session->lock);
    counter->count = own[MTP_COUNTER_COUNT];
    counter->enabled_ns = own[MTP_COUNTER_ENABLED_NS];
    counter->running_ns = own[MTP_COUNTER_RUNNING_NS];
    counter->losses = own[MTP_COUNTER_LOSSES];
    if (!totals)
        mtp_doubt_counter(counter, MTP_DOUBT_UNKNOWN,
                          session->totals.lacks_counters ? "there are too many events for a marker to carry"
                                                         : "no instance has a reading");
    size_t counters = window->shared->source.counter_count;
    uint64_t *rises =
        totals && counter->kind == MTP_COUNTER_DERIVED ? malloc(counters * sizeof *rises) : NULL;
    for (size_t i = 0; rises && i < counters; i++)
        rises[i] = totals[i * MTP_COUNTER_TOTALS + MTP_COUNTER_COUNT];
    mtp_window_judge_count(window, event->index, rises, duration_ns, count);
    free(rises);
}

bool mtp_instance_count(struct mtp_session *session, const struct mtp_instance *instance, size_t event,
                        struct mtp_count *count)
{
    if (event >= session->event_count)
        return false;
    const struct mtp_place *place = &session->events[event];
    size_t first = mtp_total_list_counters(&session->totals, place->window->shared);
    bool read = first < session->totals.count &&
                instance->rises[first + place->index * MTP_COUNTER_TOTALS] != MTP_NO_READING;
    judge_count(session, place, read ? instance->rises + first : NULL, instance->end_ns - instance->start_ns,
                count);
    return true;
}

bool mtp_region_table_count(const struct mtp_region_table *table, size_t region, size_t event,
                            struct mtp_count *count)
{
    struct mtp_session *session = table->session;
    if (event >= session->event_count)
        return false;
    const struct mtp_place *place = &session->events[event];
    size_t first = mtp_total_list_counters(&session->totals, place->window->shared);
    size_t length = place->window->shared->source.counter_count * MTP_COUNTER_TOTALS;
    uint64_t *totals = first < session->totals.count ? calloc(length, sizeof *totals) : NULL;
    uint64_t unread = 0;
    for (size_t i = 0; totals && i < length; i++) {
        uint64_t missing;
        totals[i] = mtp_region_stats_total(table->regions[region], first + i, &missing);
        unread = MTP_MAX(unread, missing);
    }
    struct mtp_region_summary summary;
    mtp_region_stats_summary(table->regions[region], &summary);
    judge_count(session, place, unread < summary.count ? totals : NULL, summary.duration_ns, count);
    free(totals);
    if (unread || table->lost)
        mtp_doubt_counter(&count->counter,
                          count->counter.kind == MTP_COUNTER_TOTAL ? MTP_DOUBT_LOW : MTP_DOUBT_ESTIMATED,
                          unread ? "some instances have no reading" : "markers were lost");
    return true;
}
