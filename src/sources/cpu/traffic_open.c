/* Which events the rows need, and what the source offers once those are open. */
#include "sources/cpu/traffic.h"

#include <stdlib.h>

int mtp_traffic_plan(struct mtp_traffic *traffic, struct mtp_tally *tally, const struct mtp_request *request,
                     bool frugal, struct mtp_error *err)
{
    const struct mtp_topology *topology = traffic->topology;
    const struct mtp_recipes *recipes = &traffic->recipes;
    struct mtp_lane lane = {.cpus = request->cpus, .plans = traffic->plans};
    lane.flags = frugal ? MTP_GROUP_READ_SINGLY : 0;
    traffic->has_exit_row = !frugal && recipes->refill_fits;
    for (size_t i = 0; i < topology->cluster_count; i++) {
        const struct mtp_core *core = topology->clusters[i].core;
        struct mtp_cluster_traffic *own = &traffic->clusters[i];
        own->count = own->main_count =
            mtp_main_ingredients(core, recipes->of[i].events, recipes->user_only, own->ingredients);
        if (traffic->has_exit_row)
            mtp_refill_ingredient(core, recipes->user_only, &own->ingredients[own->count++]);
        traffic->plans[i].count = own->count;
        for (size_t member = 0; member < own->count; member++)
            traffic->plans[i].events[member] = own->ingredients[member].event;
        MTP_EACH_CPU (cpu, &topology->clusters[i].assumed)
            mtp_cpuset_add(&traffic->unconfirmed, cpu);
    }
    return mtp_tally_add_lane(tally, &lane) ? 0 : mtp_fail_memory(err);
}

/* False unless a marked program can turn the group's counts into the same bytes as we do. */
static bool describe_direct(const struct mtp_traffic *traffic, const struct mtp_cell *cell,
                            struct mtp_direct_group *direct)
{
    if (cell->group.count == 0 || cell->group.reader < 0)
        return false;
    direct->fd = cell->group.reader;
    direct->member_count = (uint32_t)cell->group.reader_values;
    for (size_t i = 0; i < cell->member_count; i++) {
        double width = mtp_traffic_width(traffic, cell->cluster, i);
        direct->members[i] = (struct mtp_direct_member){
            (uint8_t)mtp_traffic_row(traffic, cell->cluster, i),
            (uint8_t)traffic->clusters[cell->cluster].ingredients[i].direction, (uint16_t)width};
        if (width == 0 || width != direct->members[i].bytes_per_count)
            return false;
    }
    return true;
}

static int offer_direct(struct mtp_traffic *traffic, const struct mtp_tally *tally, struct mtp_source *source,
                        struct mtp_error *err)
{
    size_t cpus = tally->tasks[0].tracks[MTP_TRAFFIC_LANE].cell_count;
    size_t count = tally->task_count * cpus;
    if (count == 0)
        return 0;
    if (!(traffic->direct = calloc(count, sizeof *traffic->direct)))
        return mtp_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const struct mtp_task *task = &tally->tasks[i / cpus];
        const struct mtp_track *track = &task->tracks[MTP_TRAFFIC_LANE];
        /* Without the task's clocks, time on a CPU that is not counted would pass for lost. */
        if ((task->tid > 0 && !track->everywhere) ||
            !describe_direct(traffic, &track->cells[i % cpus], &traffic->direct[i]))
            return 0;
        traffic->direct[i].task = (uint32_t)(task->tid > 0 ? i / cpus : i);
    }
    source->direct = traffic->direct;
    source->direct_count = count;
    return 0;
}

static int add_raw_counters(struct mtp_traffic *traffic, const struct mtp_tally *tally,
                            struct mtp_source *source, struct mtp_error *err)
{
    const struct mtp_track *track = &tally->tasks[0].tracks[MTP_TRAFFIC_LANE];
    for (size_t i = 0; i < traffic->topology->cluster_count; i++) {
        struct mtp_cluster_traffic *own = &traffic->clusters[i];
        const struct mtp_recipe *recipe = &traffic->recipes.of[i];
        own->first_counter = source->counter_count;
        for (size_t member = 0; recipe->wanted && recipe->width == 0 && member < own->main_count; member++) {
            struct mtp_counter *counter = mtp_source_add_counter(source, own->ingredients[member].name);
            if (!counter)
                return mtp_fail_memory(err);
            for (size_t cell = 0; cell < track->cell_count; cell++)
                if (track->cells[cell].cluster == i)
                    mtp_cpuset_add(&counter->cpus, track->cells[cell].cpu);
        }
    }
    return 0;
}

static void note_gaps_in_attachment(const struct mtp_tally *tally, struct mtp_row *row)
{
    const struct mtp_track *track = &tally->tasks[0].tracks[MTP_TRAFFIC_LANE];
    struct mtp_cpuset bare = {0};
    for (size_t i = 0; tally->tasks[0].tid < 0 && i < track->cell_count; i++)
        if (track->cells[i].no_pmu)
            mtp_cpuset_add(&bare, track->cells[i].cpu);
    if (mtp_cpuset_count(&bare))
        mtp_row_note(row, MTP_NOTE_CPU_WITHOUT_PMU, MTP_ON_ALL,
                     "the kernel offers no PMU for CPUs %s", mtp_cpuset_list(&bare).text);
    if (tally->threads_missed)
        mtp_row_note(row, MTP_NOTE_THREADS_MISSED, MTP_ON_ALL,
            "the process kept starting threads while the counters were opened, so some may be left out");
}

int mtp_traffic_open(struct mtp_traffic *traffic, const struct mtp_tally *tally, struct mtp_source *source,
                     struct mtp_error *err)
{
    const char *scope = tally->tasks[0].tid < 0 ? "system" : "process";
    bool on_bus = false;
    for (size_t i = 0; i < traffic->topology->cluster_count; i++)
        on_bus |= traffic->recipes.of[i].wanted && mtp_counts_beats(traffic->recipes.of[i].events);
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
        note_gaps_in_attachment(tally, &source->rows[i]);
    int rc = add_raw_counters(traffic, tally, source, err);
    return rc ? rc : offer_direct(traffic, tally, source, err);
}

void mtp_traffic_close(struct mtp_traffic *traffic)
{
    free(traffic->direct);
}
