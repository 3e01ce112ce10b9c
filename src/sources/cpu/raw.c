#include "sources/cpu/raw.h"

#include "cpu/access.h"
#include "cpu/core_pmu.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/cpu/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static struct mtp_raw_event_group *event_group_for(struct mtp_raw *raw, unsigned group)
{
    for (size_t i = 0; group && i < raw->event_group_count; i++)
        if (raw->event_groups[i].group == group)
            return &raw->event_groups[i];
    struct mtp_raw_event_group *event_groups =
        mtp_grow(raw->event_groups, raw->event_group_count, sizeof *event_groups);
    if (!event_groups)
        return NULL;
    raw->event_groups = event_groups;
    event_groups[raw->event_group_count].group = group;
    return &event_groups[raw->event_group_count++];
}

/* An event that is written with :k keeps it. */
static void leave_out_kernel(struct mtp_found_event *found)
{
    for (size_t i = 0; i < MTP_MAX_CLUSTERS; i++)
        found->by_cluster[i].exclude_kernel = !found->by_cluster[i].exclude_user;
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
    if (fd == -EACCES && tried.exclude_user && target != MTP_TARGET_SYSTEM) {
        const struct mtp_kernel_refusal *refusal = mtp_explain_kernel_refusal();
        mtp_fail(err, MTP_E_DENIED, "permission denied: %s counts in the kernel, and %s", name,
                 refusal->reason);
        return mtp_suggest(err, "%s", refusal->fix);
    }
    if (fd == -EINVAL || ((fd == -ENOENT || fd == -EOPNOTSUPP) && !mtp_no_core_pmu()))
        return mtp_fail(err, MTP_E_INVALID, "this device cannot count %s; see 'memtraffic list'", name);
    if (fd < 0)
        return mtp_explain_refusal(err, fd, target == MTP_TARGET_SYSTEM ? target : MTP_TARGET_SELF, hardware);
    mtp_close(&fd);
    bool clock = !hardware && tried.config <= PERF_COUNT_SW_TASK_CLOCK;
    event->unit = clock ? "ns" : NULL;
    if (!clock && tried.exclude_kernel && !found->by_cluster[cluster].exclude_kernel)
        event->kernel_refusal = mtp_explain_kernel_refusal()->of_event;
    event->any_code_opens = hardware && tried.type >= PERF_TYPE_RAW;
    for (size_t i = 0; i < topology->cluster_count; i++)
        found->by_cluster[i].exclude_kernel = tried.exclude_kernel;
    return 0;
}

static int join_event_group(struct mtp_raw *raw, const struct mtp_event_request *asked,
                            const struct mtp_found_event *found, struct mtp_raw_event *event,
                            struct mtp_error *err)
{
    struct mtp_raw_event_group *event_group = event_group_for(raw, asked->group);
    if (!event_group)
        return mtp_fail_memory(err);
    if (event_group->count == MTP_MAX_GROUP_EVENTS)
        return mtp_fail(err, MTP_E_INVALID, "a group has at most %d events", MTP_MAX_GROUP_EVENTS);
    if (event_group->count && memcmp(&event_group->cpus, &found->cpus, sizeof event_group->cpus) != 0)
        return mtp_fail(err, MTP_E_INVALID, "%s and %s are in one group, but not on the same CPUs",
                        event_group->name, asked->name);
    mtp_append(event_group->name, sizeof event_group->name, "%s%s", event_group->count ? "," : "",
               asked->name);
    event_group->cpus = found->cpus;
    event->event_group = (size_t)(event_group - raw->event_groups);
    event->member = event_group->count++;
    for (size_t i = 0; i < MTP_MAX_CLUSTERS; i++) {
        event_group->by_cluster[i].events[event->member] = found->by_cluster[i];
        event_group->by_cluster[i].count = event_group->count;
    }
    return 0;
}

static void count_hardware(struct mtp_raw *raw, const struct mtp_topology *topology)
{
    MTP_EACH_CPU (cpu, &topology->present) {
        size_t cluster = mtp_cluster_index(topology, cpu);
        size_t count = 0;
        for (size_t i = 0; i < raw->event_count; i++) {
            const struct mtp_raw_event_group *event_group = &raw->event_groups[raw->events[i].event_group];
            count +=
                mtp_cpuset_has(&event_group->cpus, cpu) &&
                event_group->by_cluster[cluster].events[raw->events[i].member].type != PERF_TYPE_SOFTWARE;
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
        if (rc == 0 && request->user_only && !found.uncore)
            leave_out_kernel(&found);
        if (rc == 0)
            rc = check_event(&found, topology, asked->name, request->target, event, err);
        if (rc == 0)
            rc = join_event_group(raw, asked, &found, event, err);
        if (rc)
            return rc;
    }
    count_hardware(raw, topology);
    return 0;
}

int mtp_raw_add_event_groups(struct mtp_raw *raw, struct mtp_counter_set *set, struct mtp_error *err)
{
    raw->first_event_group = set->event_group_count;
    for (const struct mtp_raw_event_group *own = raw->event_groups;
         own && own < raw->event_groups + raw->event_group_count; own++) {
        struct mtp_event_group event_group = {own->name, own->cpus, own->by_cluster,
                                              own->count == 1 ? MTP_GROUP_READ_SINGLY : 0};
        if (!mtp_counter_set_add_event_group(set, &event_group))
            return mtp_fail_memory(err);
    }
    return 0;
}

static const struct mtp_task_group *
task_group_of(const struct mtp_raw *raw, const struct mtp_counter_set *set, size_t task, size_t event)
{
    return &set->tasks[task].task_groups[raw->first_event_group + raw->events[event].event_group];
}

static bool add_counter(struct mtp_raw *raw, const struct mtp_counter_set *set,
                        const struct mtp_request *request, const struct mtp_raw_counter *cpu_groups,
                        struct mtp_source *source)
{
    struct mtp_raw_counter *counters = mtp_grow(raw->counters, raw->counter_count, sizeof *counters);
    if (!counters)
        return false;
    raw->counters = counters;
    struct mtp_counter *counter = mtp_source_add_counter(source, request->events[cpu_groups->event].name);
    if (!counter)
        return false;
    counters[raw->counter_count++] = *cpu_groups;
    counter->unit = raw->events[cpu_groups->event].unit;
    counter->tid = request->per_thread ? set->tasks[cpu_groups->first_task].tid : 0;
    for (size_t i = 0; i < cpu_groups->cpu_group_count; i++)
        mtp_cpuset_add(
            &counter->cpus,
            task_group_of(raw, set, 0, cpu_groups->event)->cpu_groups[cpu_groups->first_cpu_group + i].cpu);
    return true;
}

int mtp_raw_open(struct mtp_raw *raw, const struct mtp_counter_set *set, const struct mtp_request *request,
                 struct mtp_source *source, struct mtp_error *err)
{
    raw->threads_merged = request->per_thread && !request->no_inherit;
    for (size_t event = 0; event < raw->event_count; event++) {
        size_t cpus = task_group_of(raw, set, 0, event)->cpu_group_count;
        struct mtp_raw_counter cpu_groups = {event, .task_count = request->per_thread ? 1 : set->task_count,
                                             .cpu_group_count = request->per_core ? 1 : cpus};
        for (; cpu_groups.first_task < set->task_count; cpu_groups.first_task += cpu_groups.task_count)
            for (cpu_groups.first_cpu_group = 0; cpu_groups.first_cpu_group < cpus;
                 cpu_groups.first_cpu_group += cpu_groups.cpu_group_count)
                if (!add_counter(raw, set, request, &cpu_groups, source))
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
    if (event->kernel_refusal) {
        counter->note = event->kernel_refusal;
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

void mtp_raw_update(const struct mtp_raw *raw, const struct mtp_counter_set *set, struct mtp_source *source)
{
    for (size_t i = 0; i < raw->counter_count; i++) {
        const struct mtp_raw_counter *cpu_groups = &raw->counters[i];
        const struct mtp_raw_event *event = &raw->events[cpu_groups->event];
        struct mtp_counter *counter = &source->counters[i];
        bool starved = false;
        bool bare = false;
        counter->count = counter->enabled_ns = counter->running_ns = counter->losses = 0;
        for (size_t task = cpu_groups->first_task; task < cpu_groups->first_task + cpu_groups->task_count;
             task++) {
            const struct mtp_task_group *task_group = task_group_of(raw, set, task, cpu_groups->event);
            for (size_t at = cpu_groups->first_cpu_group;
                 at < cpu_groups->first_cpu_group + cpu_groups->cpu_group_count; at++) {
                const struct mtp_cpu_group *cpu_group = &task_group->cpu_groups[at];
                counter->count += cpu_group->members[event->member].count;
                counter->running_ns += cpu_group->running_ns;
                counter->enabled_ns += cpu_group->running_ns + cpu_group->scaled_ns + cpu_group->starved_ns;
                counter->losses += cpu_group->outages;
                starved |= cpu_group->starved_ns > 0 || (cpu_group->no_pmu && set->tasks[task].tid < 0);
                bare |= cpu_group->perf.count == 0;
            }
            counter->losses += bare || cpu_groups->cpu_group_count > 1 ? task_group->absences : 0;
        }
        explain_counter(raw, event, set->threads_missed && counter->tid == 0, starved, counter);
    }
}

void mtp_raw_close(struct mtp_raw *raw)
{
    free(raw->event_groups);
    free(raw->events);
    free(raw->counters);
}
