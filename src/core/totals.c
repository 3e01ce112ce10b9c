#include "core/totals.h"

#include "link/direct.h"

#include <stdlib.h>
#include <string.h>

static const struct mtp_total *row_total(const struct mtp_total_list *list, size_t row)
{
    return &list->items[row * MTP_ROW_TOTALS];
}

/* A row's first total is the first member of its bytes. */
static size_t index_in_source(const struct mtp_total *total)
{
    const struct mtp_source *source = &total->shared->source;
    size_t index = 0;
    while (source->rows[index].totals.bytes != total->value)
        index++;
    return index;
}

/* Only one source of each kind is read directly, and none that has to be asked for its counters anyway. */
static enum mtp_way offer_direct(struct mtp_total_list *list, const struct mtp_source *source)
{
    struct mtp_link_welcome *welcome = &list->link.welcome;
    if (source->counter_count)
        return MTP_BY_ASKING;
    if (source->direct_count && source->direct_count <= MTP_LINK_MAX_GROUPS && !welcome->group_count) {
        list->link.groups = source->direct;
        welcome->group_count = (uint32_t)source->direct_count;
        welcome->first_perf_row = (uint32_t)list->row_count;
        welcome->perf_row_count = (uint32_t)source->row_count;
        return MTP_BY_PERF_GROUPS;
    }
    if (source->direct_kgsl.count && source->row_count == 1 && !welcome->kgsl.count) {
        welcome->kgsl = source->direct_kgsl;
        welcome->kgsl_row = (uint32_t)list->row_count;
        return MTP_BY_KGSL;
    }
    return MTP_BY_ASKING;
}

static void add(struct mtp_total_list *list, struct mtp_total total)
{
    list->items[list->count++] = total;
    list->link.welcome.must_ask |= total.way == MTP_BY_ASKING;
}

static void add_rows(struct mtp_total_list *list, struct mtp_shared_source *shared)
{
    const struct mtp_source *source = &shared->source;
    enum mtp_way source_way = offer_direct(list, source);
    for (const struct mtp_row *row = source->rows; row < source->rows + source->row_count; row++) {
        enum mtp_way way = row->history ? MTP_LATE : source_way;
        for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
            add(list, (struct mtp_total){MTP_UNIT_BYTES, way, shared, &row->totals.bytes[direction]});
        add(list, (struct mtp_total){MTP_UNIT_NANOSECONDS, way, shared, &row->totals.counted_ns});
        add(list, (struct mtp_total){MTP_UNIT_NANOSECONDS, way, shared, &row->totals.due_ns});
        add(list, (struct mtp_total){MTP_UNIT_NANOSECONDS, way, shared, &row->totals.due_ns});
        add(list, (struct mtp_total){MTP_UNIT_NANOSECONDS, way, shared, &shared->read_ns});
        list->row_count++;
    }
    list->link.welcome.under_model |= (source->ops->flags & MTP_SOURCE_RUNS_COMMAND) != 0;
}

static void add_counters(struct mtp_total_list *list, struct mtp_shared_source *shared)
{
    for (size_t i = 0; i < shared->source.counter_count; i++) {
        const struct mtp_counter *counter = &shared->source.counters[i];
        enum mtp_total_unit unit = counter->kind == MTP_COUNTER_GAUGE ? MTP_UNIT_LEVEL : MTP_UNIT_EVENTS;
        add(list, (struct mtp_total){unit, MTP_BY_ASKING, shared, &counter->count});
        add(list, (struct mtp_total){MTP_UNIT_NANOSECONDS, MTP_BY_ASKING, shared, &counter->enabled_ns});
        add(list, (struct mtp_total){MTP_UNIT_NANOSECONDS, MTP_BY_ASKING, shared, &counter->running_ns});
        add(list, (struct mtp_total){MTP_UNIT_INCIDENTS, MTP_BY_ASKING, shared, &counter->losses});
    }
}

/* One read of the source behind the total at `first`, for all of its totals. */
static void read_source(const struct mtp_total_list *list, size_t first, uint64_t *totals)
{
    struct mtp_shared_source *shared = list->items[first].shared;
    struct mtp_error ignored;
    pthread_mutex_lock(&shared->lock);
    bool failed = mtp_shared_source_read(shared, mtp_now_ns(), &ignored);
    for (size_t i = first; i < list->count; i++)
        if (list->items[i].shared == shared && list->items[i].way != MTP_LATE)
            totals[i] = failed ? MTP_NO_READING : *list->items[i].value;
    pthread_mutex_unlock(&shared->lock);
}

/* Whether no earlier total has had its source read. Each source's totals are in at most two runs. */
static bool starts_source(const struct mtp_total_list *list, size_t at)
{
    const struct mtp_total *total = &list->items[at];
    if (total->way == MTP_LATE || (at && total[-1].shared == total->shared && total[-1].way != MTP_LATE))
        return false;
    for (size_t row = 0; row < MTP_MIN(list->row_count, at / MTP_ROW_TOTALS); row++)
        if (row_total(list, row)->shared == total->shared && row_total(list, row)->way != MTP_LATE)
            return false;
    return true;
}

static void read_perf_rows(const struct mtp_total_list *list, uint64_t *totals)
{
    const struct mtp_link_welcome *welcome = &list->link.welcome;
    size_t first = welcome->first_perf_row * MTP_ROW_TOTALS;
    if (list->items[first].shared->outdated_ns)
        read_source(list, first, totals);
    else
        mtp_direct_read_groups(list->link.groups, welcome->group_count, totals + first,
                               welcome->perf_row_count);
}

void mtp_total_list_read(const struct mtp_total_list *list, unsigned reads, uint64_t *totals)
{
    const struct mtp_link_welcome *welcome = &list->link.welcome;
    if ((reads & MTP_READS_PERF) && welcome->group_count)
        read_perf_rows(list, totals);
    for (size_t at = 0;
         (reads & MTP_READS_ASKED) && (welcome->must_ask || welcome->kgsl.count) && at < list->count; at++)
        if (list->items[at].way != MTP_BY_PERF_GROUPS && starts_source(list, at))
            read_source(list, at, totals);
}

void mtp_total_list_check(const struct mtp_total_list *list, uint64_t time_ns)
{
    for (size_t row = 0; row < list->row_count; row++) {
        const struct mtp_total *total = row_total(list, row);
        if (total->way == MTP_BY_ASKING || total->way == MTP_LATE || total->shared->checked_ns >= time_ns)
            continue;
        pthread_mutex_lock(&total->shared->lock);
        mtp_shared_source_read(total->shared, mtp_now_ns(), &(struct mtp_error){0});
        pthread_mutex_unlock(&total->shared->lock);
    }
}

static bool read_for_link(void *user, unsigned reads, uint64_t *reading)
{
    const struct mtp_total_list *list = user;
    const struct mtp_link_welcome *welcome = &list->link.welcome;
    if (reads & MTP_READS_PERIODIC)
        mtp_total_list_check(list, mtp_now_ns());
    mtp_total_list_read(list, reads, reading);
    return !welcome->group_count || !row_total(list, welcome->first_perf_row)->shared->outdated_ns;
}

static void share_kgsl(void *user, struct mtp_kgsl_baseline *baseline)
{
    const struct mtp_total_list *list = user;
    if (!list->link.welcome.kgsl.count)
        return;
    struct mtp_shared_source *shared = row_total(list, list->link.welcome.kgsl_row)->shared;
    pthread_mutex_lock(&shared->lock);
    shared->kgsl_baseline = baseline;
    if (baseline)
        mtp_shared_source_read(shared, mtp_now_ns(), &(struct mtp_error){0});
    pthread_mutex_unlock(&shared->lock);
}

bool mtp_total_list_make(struct mtp_total_list *list, struct mtp_window *const *windows, size_t window_count)
{
    size_t of_rows = 0;
    size_t of_counters = 0;
    for (size_t i = 0; i < window_count; i++) {
        of_rows += windows[i]->shared->source.row_count * MTP_ROW_TOTALS;
        of_counters += windows[i]->shared->source.counter_count * MTP_COUNTER_TOTALS;
    }
    *list = (struct mtp_total_list){.lacks_counters = of_rows + of_counters > MTP_LINK_MAX_TOTALS,
                                    .link = {.read = read_for_link, .share_kgsl = share_kgsl, .user = list}};
    list->items = calloc(of_rows + (list->lacks_counters ? 0 : of_counters) + 1, sizeof *list->items);
    for (size_t i = 0; list->items && i < window_count; i++)
        add_rows(list, windows[i]->shared);
    for (size_t i = 0; list->items && !list->lacks_counters && i < window_count; i++)
        add_counters(list, windows[i]->shared);
    list->link.welcome.total_count = (uint32_t)list->count;
    return list->items != NULL;
}

void mtp_total_list_free(struct mtp_total_list *list)
{
    free(list->items);
}

size_t mtp_total_list_counters(const struct mtp_total_list *list, const struct mtp_shared_source *shared)
{
    size_t at = list->row_count * MTP_ROW_TOTALS;
    while (at < list->count && list->items[at].shared != shared)
        at += list->items[at].shared->source.counter_count * MTP_COUNTER_TOTALS;
    return at;
}

static bool look_up_late_row(const struct mtp_total *total, uint64_t time_ns, uint64_t *row)
{
    const struct mtp_history *history = total->shared->source.rows[index_in_source(total)].history;
    pthread_mutex_lock(&total->shared->lock);
    bool arrived = mtp_history_end(history) >= time_ns;
    if (arrived) {
        memset(row, 0, MTP_ROW_TOTALS * sizeof *row);
        mtp_history_at(history, time_ns, row);
    }
    pthread_mutex_unlock(&total->shared->lock);
    return arrived;
}

bool mtp_total_list_complete(const struct mtp_total_list *list, struct mtp_marker *marker, bool anyway)
{
    for (size_t row = 0; row < list->row_count; row++) {
        const struct mtp_total *total = row_total(list, row);
        uint64_t *totals = marker->totals + row * MTP_ROW_TOTALS;
        bool known = total->way == MTP_LATE
                         ? look_up_late_row(total, marker->after_ns, totals)
                         : total->way == MTP_BY_ASKING || total->shared->checked_ns >= marker->after_ns;
        if (!known && !anyway)
            return false;
        uint64_t outdated_ns = total->shared->outdated_ns;
        if (!known || (outdated_ns && marker->after_ns > outdated_ns && totals[MTP_ROW_AS_OF_NS] == 0))
            totals[MTP_TOTAL] = MTP_NO_READING;
    }
    return true;
}

struct mtp_note_set mtp_total_list_incidents(const struct mtp_total_list *list, size_t row,
                                             const struct mtp_marker *begin, const struct mtp_marker *end)
{
    const struct mtp_total *total = row_total(list, row);
    size_t as_of = row * MTP_ROW_TOTALS + MTP_ROW_AS_OF_NS;
    uint64_t from_ns = begin->totals[as_of] ? begin->totals[as_of] : begin->before_ns;
    uint64_t to_ns = total->way == MTP_BY_ASKING ? end->totals[as_of] : end->after_ns;
    const struct mtp_incident_log *log = &total->shared->incidents[index_in_source(total)];
    struct mtp_note_set codes = {0};
    if (log->latest_ns > from_ns) {
        pthread_mutex_lock(&total->shared->lock);
        mtp_incident_log_find(log, from_ns, to_ns, &codes);
        pthread_mutex_unlock(&total->shared->lock);
    }
    return codes;
}
