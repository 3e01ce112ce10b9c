/* Which events the rows need, and what the source offers once those are open. */
#include "sources/cpu/traffic.h"

#include <stdlib.h>

int mtp_traffic_plan(struct mtp_traffic *traffic, struct mtp_counter_set *set,
                     const struct mtp_request *request, bool frugal, struct mtp_error *err)
{
    const struct mtp_topology *topology = traffic->topology;
    const struct mtp_event_plans *plans = &traffic->plans;
    struct mtp_event_group event_group = {.cpus = request->cpus, .by_cluster = traffic->by_cluster};
    event_group.flags = frugal ? MTP_GROUP_READ_SINGLY : 0;
    traffic->has_exit_row = !frugal && plans->refill_fits;
    for (size_t i = 0; i < topology->cluster_count; i++) {
        const struct mtp_core *core = topology->clusters[i].core;
        struct mtp_cluster_traffic *own = &traffic->clusters[i];
        own->count = own->main_count =
            mtp_main_events(core, plans->of[i].events, plans->user_only, own->events);
        if (traffic->has_exit_row)
            mtp_refill_event(core, plans->user_only, &own->events[own->count++]);
        traffic->by_cluster[i].count = own->count;
        for (size_t member = 0; member < own->count; member++)
            traffic->by_cluster[i].events[member] = own->events[member].perf;
        MTP_EACH_CPU (cpu, &topology->clusters[i].assumed)
            mtp_cpuset_add(&traffic->unconfirmed, cpu);
    }
    return mtp_counter_set_add_event_group(set, &event_group) ? 0 : mtp_fail_memory(err);
}

/* False unless a marked program can turn the group's counts into the same bytes as we do. */
static bool describe_direct(const struct mtp_traffic *traffic, const struct mtp_cpu_group *cpu_group,
                            struct mtp_direct_group *direct)
{
    if (cpu_group->perf.count == 0 || cpu_group->perf.reader < 0)
        return false;
    direct->fd = cpu_group->perf.reader;
    direct->member_count = (uint32_t)cpu_group->perf.reader_values;
    for (size_t i = 0; i < cpu_group->member_count; i++) {
        double width = mtp_traffic_width(traffic, cpu_group->cluster, i);
        direct->members[i] = (struct mtp_direct_member){
            (uint8_t)mtp_traffic_row(traffic, cpu_group->cluster, i),
            (uint8_t)traffic->clusters[cpu_group->cluster].events[i].direction, (uint16_t)width};
        if (width == 0 || width != direct->members[i].bytes_per_count)
            return false;
    }
    return true;
}

static int offer_direct(struct mtp_traffic *traffic, const struct mtp_counter_set *set,
                        struct mtp_source *source, struct mtp_error *err)
{
    size_t cpus = set->tasks[0].task_groups[MTP_TRAFFIC_GROUP].cpu_group_count;
    size_t count = set->task_count * cpus;
    if (count == 0)
        return 0;
    if (!(traffic->direct = calloc(count, sizeof *traffic->direct)))
        return mtp_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const struct mtp_task *task = &set->tasks[i / cpus];
        const struct mtp_task_group *task_group = &task->task_groups[MTP_TRAFFIC_GROUP];
        /* Without the task's clocks, time on a CPU that is not counted would pass for lost. */
        if ((task->tid > 0 && !task_group->everywhere) ||
            !describe_direct(traffic, &task_group->cpu_groups[i % cpus], &traffic->direct[i]))
            return 0;
        traffic->direct[i].task = (uint32_t)(task->tid > 0 ? i / cpus : i);
    }
    source->direct = traffic->direct;
    source->direct_count = count;
    return 0;
}

static int add_raw_counters(struct mtp_traffic *traffic, const struct mtp_counter_set *set,
                            struct mtp_source *source, struct mtp_error *err)
{
    const struct mtp_task_group *task_group = &set->tasks[0].task_groups[MTP_TRAFFIC_GROUP];
    for (size_t i = 0; i < traffic->topology->cluster_count; i++) {
        struct mtp_cluster_traffic *own = &traffic->clusters[i];
        const struct mtp_event_plan *plan = &traffic->plans.of[i];
        own->first_counter = source->counter_count;
        for (size_t member = 0; plan->wanted && plan->width == 0 && member < own->main_count; member++) {
            struct mtp_counter *counter = mtp_source_add_counter(source, own->events[member].name);
            if (!counter)
                return mtp_fail_memory(err);
            for (size_t cpu_group = 0; cpu_group < task_group->cpu_group_count; cpu_group++)
                if (task_group->cpu_groups[cpu_group].cluster == i)
                    mtp_cpuset_add(&counter->cpus, task_group->cpu_groups[cpu_group].cpu);
        }
    }
    return 0;
}

static void note_gaps_in_attachment(const struct mtp_counter_set *set, struct mtp_row *row)
{
    const struct mtp_task_group *task_group = &set->tasks[0].task_groups[MTP_TRAFFIC_GROUP];
    struct mtp_cpuset bare = {0};
    for (size_t i = 0; set->tasks[0].tid < 0 && i < task_group->cpu_group_count; i++)
        if (task_group->cpu_groups[i].no_pmu)
            mtp_cpuset_add(&bare, task_group->cpu_groups[i].cpu);
    if (mtp_cpuset_count(&bare))
        mtp_row_note(row, MTP_NOTE_CPU_WITHOUT_PMU, MTP_ON_ALL, "the kernel offers no PMU for CPUs %s",
                     mtp_cpuset_list(&bare).text);
    if (set->threads_missed)
        mtp_row_note(
            row, MTP_NOTE_THREADS_MISSED, MTP_ON_ALL,
            "the process kept starting threads while the counters were opened, so some may be left out");
}

int mtp_traffic_open(struct mtp_traffic *traffic, const struct mtp_counter_set *set,
                     struct mtp_source *source, struct mtp_error *err)
{
    const char *scope = set->tasks[0].tid < 0 ? "system" : "process";
    bool on_bus = false;
    for (size_t i = 0; i < traffic->topology->cluster_count; i++)
        on_bus |= traffic->plans.of[i].wanted && mtp_counts_beats(traffic->plans.of[i].events);
    mtp_source_add_row(source, "cpu", on_bus ? "core_bus" : "cluster_exit", scope);
    if (traffic->has_exit_row)
        mtp_source_add_row(source, "cpu-exit", "cluster_exit", scope);
    else
        source->no_second_row = on_bus ? "it needs a refill event and a free counter on every core"
                                       : "the cpu row is already taken at the cluster's exit";
    if (on_bus && source->no_second_row)
        mtp_source_fact(source, "cpu_exit", "not counted: %s", source->no_second_row);
    mtp_traffic_describe(traffic, source);
    for (size_t i = 0; i < source->row_count; i++)
        note_gaps_in_attachment(set, &source->rows[i]);
    int rc = add_raw_counters(traffic, set, source, err);
    return rc ? rc : offer_direct(traffic, set, source, err);
}

void mtp_traffic_close(struct mtp_traffic *traffic)
{
    free(traffic->direct);
}
