#include "sources/cpu/parts.h"

#include "os/clock.h"
#include "os/text.h"

#include <stdlib.h>
#include <string.h>

#define THREAD_POLL_NS (10 * MTP_MILLISECOND)

void mtp_parts_open(struct mtp_parts *parts, const struct mtp_traffic *traffic,
                    const struct mtp_counter_set *set, const struct mtp_request *request,
                    struct mtp_source *source)
{
    *parts = (struct mtp_parts){traffic, set, request->per_core, request->per_thread};
    if (!request->per_thread)
        return;
    mtp_threads_open(&parts->threads, set, request, traffic->plans.second_set_fits);
    if (parts->threads.own.task_count)
        source->poll_ns = THREAD_POLL_NS;
    else if (!request->no_inherit)
        mtp_row_note(&source->rows[MTP_CORE_ROW], MTP_NOTE_THREADS_NOT_SPLIT, MTP_ON_NONE,
                     "no counters are free to tell new threads from the one that started them; "
                     "attach with -p once they are running");
}

void mtp_parts_read(struct mtp_parts *parts)
{
    if (parts->per_thread)
        mtp_threads_read(&parts->threads, parts->set);
}

void mtp_parts_close(struct mtp_parts *parts)
{
    mtp_threads_close(&parts->threads);
    free(parts->places);
}

struct share {
    uint64_t bytes[MTP_TRAFFIC_ROWS][MTP_DIRECTIONS];
    uint8_t doubts[MTP_TRAFFIC_ROWS][MTP_DIRECTIONS];
    uint64_t due_ns, counted_ns;
    bool ran;
    bool blind[MTP_TRAFFIC_ROWS]; /* some of its time was spent on counters that were held or stuck */
    int cpu;
    pid_t tid;
    char label[sizeof((struct mtp_part *)0)->label];
};

/* A slot is one CPU group of the task, or all of them when CPUs are not told apart. */
static void add_task(const struct mtp_parts *parts, const struct mtp_task *task, size_t slot,
                     struct share *share)
{
    const struct mtp_task_group *task_group = &task->task_groups[MTP_TRAFFIC_GROUP];
    share->cpu = parts->per_core ? task_group->cpu_groups[slot].cpu : -1;
    for (size_t i = slot; i < (parts->per_core ? slot + 1 : task_group->cpu_group_count); i++) {
        const struct mtp_cpu_group *cpu_group = &task_group->cpu_groups[i];
        if (cpu_group->running_ns == 0 && cpu_group->starved_ns == 0)
            continue;
        share->ran = true;
        share->counted_ns += cpu_group->running_ns;
        share->due_ns += cpu_group->running_ns + cpu_group->scaled_ns;
        for (size_t member = 0; member < cpu_group->member_count; member++)
            mtp_traffic_add(parts->traffic, cpu_group->cluster, member, cpu_group->members[member].scaled,
                            share->bytes);
        for (size_t row = 0; row < MTP_TRAFFIC_ROWS; row++) {
            mtp_traffic_doubt(parts->traffic, cpu_group, row, share->doubts[row]);
            share->blind[row] |=
                cpu_group->starved_ns || parts->traffic->clusters[cpu_group->cluster].stuck[row];
        }
    }
    for (size_t row = 0; task_group->absences && !parts->per_core && row < MTP_TRAFFIC_ROWS; row++)
        mtp_add_doubt(share->doubts[row], MTP_ON_ALL, MTP_DOUBT_LOW);
}

static size_t *place_of(struct mtp_parts *parts, size_t index)
{
    for (; parts->place_count <= index; parts->place_count++) {
        size_t *places = mtp_grow(parts->places, parts->place_count, sizeof *places);
        if (!places)
            return NULL;
        parts->places = places;
    }
    return &parts->places[index];
}

/* One for each row, or none. */
static bool add_parts(struct mtp_source *source, size_t *place)
{
    size_t first = source->part_count;
    for (size_t row = 0; row < source->row_count; row++) {
        if (!mtp_source_add_part(source)) {
            source->part_count = first;
            return false;
        }
    }
    *place = first + 1;
    return true;
}

static bool publish(struct mtp_parts *parts, size_t index, const struct share *share,
                    struct mtp_source *source)
{
    size_t *place = place_of(parts, index);
    if (!place)
        return false;
    if (*place == 0 && !share->ran)
        return true;
    if (*place == 0 && !add_parts(source, place))
        return false;
    for (size_t row = 0; row < source->row_count; row++) {
        struct mtp_part *part = &source->parts[*place - 1 + row];
        *part = (struct mtp_part){row, share->cpu, share->tid, .due_ns = share->due_ns,
                                  .counted_ns = share->counted_ns};
        mtp_copy(part->label, sizeof part->label, share->label);
        memcpy(part->bytes, share->bytes[row], sizeof part->bytes);
        memcpy(part->doubts, share->doubts[row], sizeof part->doubts);
        /* "At least nothing" is no figure. */
        if (part->bytes[MTP_TOTAL] == 0 && share->blind[row])
            mtp_add_doubt(part->doubts, MTP_ON_ALL, MTP_DOUBT_UNKNOWN);
    }
    return true;
}

static void describe_thread(const struct mtp_parts *parts, size_t index, pid_t tid, struct share *share)
{
    const struct mtp_threads *threads = &parts->threads;
    const char *name = threads->threads[index].name;
    if (threads->own.task_count == 0 &&
        (parts->set->event_groups[MTP_TRAFFIC_GROUP].flags & MTP_GROUP_INHERIT)) {
        snprintf(share->label, sizeof share->label, "%s (%d) and new threads", name, (int)tid);
        return;
    }
    share->tid = tid;
    mtp_copy(share->label, sizeof share->label, name);
    if (index >= threads->count_at_open || threads->stale)
        mtp_add_doubt(share->doubts[MTP_CORE_ROW], MTP_ON_ALL, MTP_DOUBT_LOW);
}

/* Owner 0 is the whole, or what is left of it after the threads. */
static bool update_slot(struct mtp_parts *parts, size_t slot, size_t slots, struct mtp_source *source)
{
    const struct mtp_counter_set *set = parts->threads.own.task_count ? &parts->threads.own : parts->set;
    struct share whole = {0};
    for (size_t i = 0; i < parts->set->task_count; i++)
        add_task(parts, &parts->set->tasks[i], slot, &whole);
    for (size_t row = 0; parts->set->threads_missed && row < MTP_TRAFFIC_ROWS; row++)
        mtp_add_doubt(whole.doubts[row], MTP_ON_ALL, MTP_DOUBT_LOW);
    if (!parts->per_thread) {
        mtp_copy(whole.label, sizeof whole.label, mtp_cluster_of(set->topology, whole.cpu)->name);
        return publish(parts, slot, &whole, source);
    }
    for (size_t i = 0; i < parts->threads.count; i++) {
        struct share share = {0};
        add_task(parts, &set->tasks[i], slot, &share);
        describe_thread(parts, i, set->tasks[i].tid, &share);
        if (!publish(parts, (i + 1) * slots + slot, &share, source))
            return false;
        for (size_t row = 0; row < source->row_count; row++)
            for (int way = 0; way < MTP_DIRECTIONS; way++)
                whole.bytes[row][way] = mtp_rise(share.bytes[row][way], whole.bytes[row][way]);
    }
    /* The rounding of a fractional width may leave a few bytes over. */
    whole.ran = whole.bytes[MTP_CORE_ROW][MTP_TOTAL] > parts->threads.count * MTP_DIRECTIONS;
    mtp_copy(whole.label, sizeof whole.label, "(threads before they were seen)");
    return publish(parts, slot, &whole, source);
}

bool mtp_parts_update(struct mtp_parts *parts, struct mtp_source *source)
{
    if (!parts->per_core && !parts->per_thread)
        return true;
    size_t slots = parts->per_core ? parts->set->tasks[0].task_groups[MTP_TRAFFIC_GROUP].cpu_group_count : 1;
    for (size_t slot = 0; slot < slots; slot++)
        if (!update_slot(parts, slot, slots, source))
            return false;
    return true;
}
