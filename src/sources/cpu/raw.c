#include "sources/cpu/raw.h"

#include "os/file.h"
#include "os/text.h"
#include "sources/cpu/access.h"
#include "sources/cpu/core_pmu.h"
#include "sources/cpu/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static struct mtp_raw_lane *lane_for(struct mtp_raw *raw, unsigned group)
{
    for (size_t i = 0; group && i < raw->lane_count; i++)
        if (raw->lanes[i].group == group)
            return &raw->lanes[i];
    struct mtp_raw_lane *lanes = mtp_grow(raw->lanes, raw->lane_count, sizeof *lanes);
    if (!lanes)
        return NULL;
    raw->lanes = lanes;
    lanes[raw->lane_count].group = group;
    return &lanes[raw->lane_count++];
}

/* Finds out once whether kernel mode may be counted, and that the kernel knows the event. */
static int check_event(struct mtp_found_event *found, const struct mtp_topology *topology, const char *name,
                       enum mtp_target_kind target, struct mtp_raw_event *event, struct mtp_error *err)
{
    size_t cluster = mtp_cluster_index(topology, mtp_cpuset_next(&found->cpus, 0));
    struct mtp_cpu_event tried = found->by_cluster[cluster];
    bool hardware = tried.type != PERF_TYPE_SOFTWARE;
    if (found->uncore && target != MTP_TARGET_SYSTEM)
        return mtp_fail(err, MTP_E_INVALID, "%s belongs to no task, so it needs -a", name);
    int fd = mtp_try_event(&tried, &found->cpus, target);
    if (fd == -EACCES && tried.exclude_user) {
        mtp_fail(err, MTP_E_DENIED, "permission denied: %s counts in the kernel", name);
        return mtp_suggest(err, "sudo sysctl kernel.perf_event_paranoid=%d",
                           target == MTP_TARGET_SYSTEM ? 0 : 1);
    }
    if (fd == -EINVAL || ((fd == -ENOENT || fd == -EOPNOTSUPP) && !mtp_no_core_pmu()))
        return mtp_fail(err, MTP_E_INVALID, "this device cannot count %s; see 'memtraffic list'", name);
    if (fd < 0)
        return mtp_explain_refusal(err, fd, target == MTP_TARGET_SYSTEM ? target : MTP_TARGET_SELF, hardware);
    mtp_close(&fd);
    bool clock = !hardware && tried.config <= PERF_COUNT_SW_TASK_CLOCK;
    event->unit = clock ? "ns" : NULL;
    event->forced_user_only = !clock && tried.exclude_kernel && !found->by_cluster[cluster].exclude_kernel;
    event->any_code_opens = hardware && tried.type >= PERF_TYPE_RAW;
    for (size_t i = 0; i < topology->cluster_count; i++)
        found->by_cluster[i].exclude_kernel = tried.exclude_kernel;
    return 0;
}

static int join_lane(struct mtp_raw *raw, const struct mtp_event_request *asked,
                     const struct mtp_found_event *found, struct mtp_raw_event *event, struct mtp_error *err)
{
    struct mtp_raw_lane *lane = lane_for(raw, asked->group);
    if (!lane)
        return mtp_fail_memory(err);
    if (lane->count == MTP_MAX_GROUP_EVENTS)
        return mtp_fail(err, MTP_E_INVALID, "a group has at most %d events", MTP_MAX_GROUP_EVENTS);
    if (lane->count && memcmp(&lane->cpus, &found->cpus, sizeof lane->cpus) != 0)
        return mtp_fail(err, MTP_E_INVALID, "%s and %s are in one group, but not on the same CPUs",
                        lane->name, asked->name);
    mtp_append(lane->name, sizeof lane->name, "%s%s", lane->count ? "," : "", asked->name);
    lane->cpus = found->cpus;
    event->lane = (size_t)(lane - raw->lanes);
    event->member = lane->count++;
    for (size_t i = 0; i < MTP_MAX_CLUSTERS; i++) {
        lane->plans[i].events[event->member] = found->by_cluster[i];
        lane->plans[i].count = lane->count;
    }
    return 0;
}

static void count_hardware(struct mtp_raw *raw, const struct mtp_topology *topology)
{
    MTP_EACH_CPU (cpu, &topology->present) {
        size_t cluster = mtp_cluster_index(topology, cpu);
        size_t count = 0;
        for (size_t i = 0; i < raw->event_count; i++) {
            const struct mtp_raw_lane *lane = &raw->lanes[raw->events[i].lane];
            count += mtp_cpuset_has(&lane->cpus, cpu) &&
                     lane->plans[cluster].events[raw->events[i].member].type != PERF_TYPE_SOFTWARE;
        }
        raw->hardware_count = MTP_MAX(raw->hardware_count, count);
    }
}

int mtp_raw_plan(struct mtp_raw *raw, const struct mtp_topology *topology, const struct mtp_request *request,
                 struct mtp_error *err)
{
    if (request->event_count == 0)
        return 0;
    if (!(raw->events = calloc(request->event_count, sizeof *raw->events)))
        return mtp_fail_memory(err);
    for (; raw->event_count < request->event_count; raw->event_count++) {
        const struct mtp_event_request *asked = &request->events[raw->event_count];
        struct mtp_raw_event *event = &raw->events[raw->event_count];
        struct mtp_found_event found = {.cpus = mtp_cpuset_count(&asked->cpus) ? asked->cpus : request->cpus};
        int rc = mtp_topology_select(topology, &found.cpus, err);
        if (rc == 0)
            rc = mtp_find_cpu_event(topology, asked->name, &found, err);
        if (rc == 0)
            rc = check_event(&found, topology, asked->name, request->target, event, err);
        if (rc == 0)
            rc = join_lane(raw, asked, &found, event, err);
        if (rc)
            return rc;
    }
    count_hardware(raw, topology);
    return 0;
}

int mtp_raw_add_lanes(struct mtp_raw *raw, struct mtp_tally *tally, struct mtp_error *err)
{
    raw->first_lane = tally->lane_count;
    for (const struct mtp_raw_lane *own = raw->lanes; own && own < raw->lanes + raw->lane_count; own++) {
        struct mtp_lane lane = {own->name, own->cpus, own->plans,
                                own->count == 1 ? MTP_GROUP_READ_SINGLY : 0};
        if (!mtp_tally_add_lane(tally, &lane))
            return mtp_fail_memory(err);
    }
    return 0;
}

static const struct mtp_track *track_of(const struct mtp_raw *raw, const struct mtp_tally *tally, size_t task,
                                        size_t event)
{
    return &tally->tasks[task].tracks[raw->first_lane + raw->events[event].lane];
}

static bool add_counter(struct mtp_raw *raw, const struct mtp_tally *tally, const struct mtp_request *request,
                        const struct mtp_raw_counter *cells, struct mtp_source *source)
{
    struct mtp_raw_counter *counters = mtp_grow(raw->counters, raw->counter_count, sizeof *counters);
    if (!counters)
        return false;
    raw->counters = counters;
    struct mtp_counter *counter = mtp_source_add_counter(source, request->events[cells->event].name);
    if (!counter)
        return false;
    counters[raw->counter_count++] = *cells;
    counter->unit = raw->events[cells->event].unit;
    counter->tid = request->per_thread ? tally->tasks[cells->first_task].tid : 0;
    for (size_t i = 0; i < cells->cell_count; i++)
        mtp_cpuset_add(&counter->cpus,
                       track_of(raw, tally, 0, cells->event)->cells[cells->first_cell + i].cpu);
    return true;
}

int mtp_raw_open(struct mtp_raw *raw, const struct mtp_tally *tally, const struct mtp_request *request,
                 struct mtp_source *source, struct mtp_error *err)
{
    raw->threads_merged = request->per_thread && !request->no_inherit;
    for (size_t event = 0; event < raw->event_count; event++) {
        size_t cpus = track_of(raw, tally, 0, event)->cell_count;
        struct mtp_raw_counter cells = {event, .task_count = request->per_thread ? 1 : tally->task_count,
                                        .cell_count = request->per_core ? 1 : cpus};
        for (; cells.first_task < tally->task_count; cells.first_task += cells.task_count)
            for (cells.first_cell = 0; cells.first_cell < cpus; cells.first_cell += cells.cell_count)
                if (!add_counter(raw, tally, request, &cells, source))
                    return mtp_fail_memory(err);
    }
    return 0;
}

/* The gravest comes last. */
static void explain_counter(const struct mtp_raw *raw, const struct mtp_raw_event *event, bool threads_missed,
                            bool starved, struct mtp_counter *counter)
{
    counter->note = NULL;
    counter->doubts = MTP_DOUBT_NONE;
    if (event->any_code_opens && counter->count == 0 && counter->running_ns > 0)
        counter->note = "it never moved; an event that the core lacks also counts 0";
    if (raw->threads_merged) {
        counter->note = "includes the threads and children that it started; --no-inherit leaves them out";
        counter->doubts |= MTP_DOUBT_HIGH;
    }
    if (event->forced_user_only) {
        counter->note = "user mode only, because of perf_event_paranoid";
        counter->doubts |= MTP_DOUBT_LOW;
    }
    if (threads_missed) {
        counter->note = "threads that started while the counters were opened may be left out";
        counter->doubts |= MTP_DOUBT_LOW;
    }
    if (counter->losses)
        counter->note = "a CPU went offline or came online, or has no PMU, so some counts were missed";
    if (starved) {
        counter->note = "on some CPUs it never got a counter";
        counter->doubts |= MTP_DOUBT_LOW;
    }
}

void mtp_raw_update(const struct mtp_raw *raw, const struct mtp_tally *tally, struct mtp_source *source)
{
    for (size_t i = 0; i < raw->counter_count; i++) {
        const struct mtp_raw_counter *cells = &raw->counters[i];
        const struct mtp_raw_event *event = &raw->events[cells->event];
        struct mtp_counter *counter = &source->counters[i];
        bool starved = false;
        bool bare = false;
        counter->count = counter->enabled_ns = counter->running_ns = counter->losses = 0;
        for (size_t task = cells->first_task; task < cells->first_task + cells->task_count; task++) {
            const struct mtp_track *track = track_of(raw, tally, task, cells->event);
            for (size_t at = cells->first_cell; at < cells->first_cell + cells->cell_count; at++) {
                const struct mtp_cell *cell = &track->cells[at];
                counter->count += cell->members[event->member].count;
                counter->running_ns += cell->running_ns;
                counter->enabled_ns += cell->running_ns + cell->scaled_ns + cell->starved_ns;
                counter->losses += cell->outages;
                starved |= cell->starved_ns > 0 || (cell->no_pmu && tally->tasks[task].tid < 0);
                bare |= cell->group.count == 0;
            }
            counter->losses += bare || cells->cell_count > 1 ? track->absences : 0;
        }
        explain_counter(raw, event, tally->threads_missed && counter->tid == 0, starved, counter);
    }
}

void mtp_raw_close(struct mtp_raw *raw)
{
    free(raw->lanes);
    free(raw->events);
    free(raw->counters);
}
