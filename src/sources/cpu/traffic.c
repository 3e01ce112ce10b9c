#include "sources/cpu/traffic.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A task cannot run this long on a core, and for this share of its time, without crossing the core's bus.
     */
    STUCK_AFTER_NS = 50 * 1000,
    STUCK_SHARE_PARTS = 200,
    /* Nor read this much without one line from beyond the cluster. */
    REFILL_DUE_BYTES = 1 << 20,
};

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

static double width_of(const struct mtp_traffic *traffic, size_t cluster, size_t member)
{
    return member < traffic->clusters[cluster].main_count ? traffic->recipes.of[cluster].width
                                                          : MTP_LINE_BYTES;
}

static size_t row_of(const struct mtp_traffic *traffic, size_t cluster, size_t member)
{
    return member < traffic->clusters[cluster].main_count ? MTP_CORE_ROW : MTP_EXIT_ROW;
}

void mtp_traffic_add(const struct mtp_traffic *traffic, size_t cluster, size_t member, uint64_t count,
                     uint64_t bytes[MTP_MAX_SOURCE_ROWS][MTP_DIRECTIONS])
{
    double width = width_of(traffic, cluster, member);
    uint64_t whole = (uint64_t)width;
    uint64_t amount = count * whole + (uint64_t)((double)count * (width - (double)whole));
    mtp_add_bytes(bytes[row_of(traffic, cluster, member)],
                  traffic->clusters[cluster].ingredients[member].direction, amount);
}

void mtp_traffic_doubt(const struct mtp_traffic *traffic, const struct mtp_cell *cell, size_t row,
                       uint8_t doubts[MTP_DIRECTIONS])
{
    for (size_t i = 0; i < traffic->caveat_count; i++) {
        const struct mtp_caveat *caveat = &traffic->caveats[i];
        if (caveat->row == row && caveat->clusters >> cell->cluster & 1)
            mtp_add_doubt(doubts, caveat->on, caveat->doubt);
    }
    if (row == MTP_EXIT_ROW)
        mtp_add_doubt(doubts, MTP_ON_WRITE, MTP_DOUBT_UNKNOWN);
    if (traffic->recipes.of[cell->cluster].events == MTP_EVENTS_X86)
        mtp_add_doubt(doubts, 1 << MTP_WRITE, MTP_DOUBT_UNKNOWN);
    if (traffic->recipes.user_only || cell->outages || cell->starved_ns ||
        traffic->clusters[cell->cluster].stuck[row])
        mtp_add_doubt(doubts, MTP_ON_ALL, MTP_DOUBT_LOW);
    if (cell->scaled_ns || mtp_cpuset_has(&traffic->unconfirmed, cell->cpu))
        mtp_add_doubt(doubts, MTP_ON_ALL, MTP_DOUBT_ESTIMATED);
}

/* Opening */

/* False unless a marked program can turn the group's counts into the same bytes as we do. */
static bool describe_direct(const struct mtp_traffic *traffic, const struct mtp_cell *cell,
                            struct mtp_direct_group *direct)
{
    if (cell->group.count == 0 || cell->group.reader < 0)
        return false;
    direct->fd = cell->group.reader;
    direct->member_count = (uint32_t)cell->group.reader_values;
    for (size_t i = 0; i < cell->member_count; i++) {
        double width = width_of(traffic, cell->cluster, i);
        direct->members[i] = (struct mtp_direct_member){
            (uint8_t)row_of(traffic, cell->cluster, i),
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
        mtp_row_note(row, "cpu_without_pmu", MTP_ON_ALL, MTP_DOUBT_LOW,
                     "the kernel offers no PMU for CPUs %s", mtp_cpuset_list(&bare).text);
    if (tally->threads_missed)
        mtp_row_note(
            row, "threads_missed", MTP_ON_ALL, MTP_DOUBT_LOW,
            "the process kept starting threads while the counters were opened, so some may be left out");
}

int mtp_traffic_open(struct mtp_traffic *traffic, const struct mtp_tally *tally, struct mtp_source *source,
                     struct mtp_error *err)
{
    const char *scope = tally->tasks[0].tid < 0 ? "system" : "process";
    bool on_bus = false;
    for (size_t i = 0; i < traffic->topology->cluster_count; i++)
        on_bus |= traffic->recipes.of[i].wanted && traffic->recipes.of[i].events <= MTP_EVENTS_COMBINED;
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

/* Reading */

struct cluster_sum {
    uint64_t counts[MTP_MOST_INGREDIENTS], scaled[MTP_MOST_INGREDIENTS];
    uint64_t running_ns, scaled_ns, starved_ns;
};

struct sums {
    struct cluster_sum clusters[MTP_MAX_CLUSTERS];
    uint64_t running_ns, scaled_ns, starved_ns, unconfirmed_counts;
    uint32_t outages, absences;
    int starved_cpu, unconfirmed_cpu;
    struct mtp_cpuset interrupted;
};

static void check_identity(struct mtp_traffic *traffic, const struct mtp_cell *cell, struct sums *sums)
{
    uint64_t counts = cell->members[0].count + cell->members[cell->member_count - 1].count;
    if (counts == 0 || !mtp_cpuset_has(&traffic->unconfirmed, cell->cpu))
        return;
    if (mtp_cluster_confirms(&traffic->topology->clusters[cell->cluster], cell->cpu)) {
        traffic->unconfirmed.words[cell->cpu / 64] &= ~(UINT64_C(1) << cell->cpu % 64);
        return;
    }
    sums->unconfirmed_counts += counts;
    sums->unconfirmed_cpu = cell->cpu;
}

static void add_cell(struct mtp_traffic *traffic, const struct mtp_cell *cell, struct sums *sums)
{
    struct cluster_sum *sum = &sums->clusters[cell->cluster];
    for (size_t i = 0; i < cell->member_count; i++) {
        sum->counts[i] += cell->members[i].count;
        sum->scaled[i] += cell->members[i].scaled;
    }
    sum->running_ns += cell->running_ns;
    sum->scaled_ns += cell->scaled_ns;
    sum->starved_ns += cell->starved_ns;
    sums->running_ns += cell->running_ns;
    sums->scaled_ns += cell->scaled_ns;
    sums->starved_ns += cell->starved_ns;
    sums->outages += cell->outages;
    if (cell->starved_ns)
        sums->starved_cpu = cell->cpu;
    if (cell->outages || cell->group.count == 0)
        mtp_cpuset_add(&sums->interrupted, cell->cpu);
    check_identity(traffic, cell, sums);
}

static void raise_incidents(const struct mtp_traffic *traffic, const struct sums *sums, struct mtp_row *row)
{
    if (sums->starved_ns > traffic->starved_ns)
        mtp_row_condition(
            row, "multiplexed", MTP_ON_ALL, MTP_DOUBT_LOW,
            "on CPU %d the counters did not get to run, because the kernel or another tool held them",
            sums->starved_cpu);
    if (sums->outages != traffic->outages)
        mtp_row_incident(row, "cpu_offline", MTP_ON_ALL, MTP_DOUBT_LOW,
                         "CPU %s went offline or came online, and traffic just after that was missed",
                         mtp_cpuset_list(&sums->interrupted).text);
    if (sums->absences != traffic->absences)
        mtp_row_condition(row, "cpu_offline", MTP_ON_ALL, MTP_DOUBT_LOW,
                          "the program ran uncounted on a CPU that was offline at the start, or has no PMU");
    if (sums->unconfirmed_counts > traffic->unconfirmed_counts)
        mtp_row_condition(
            row, "core_assumed", MTP_ON_ALL, MTP_DOUBT_ESTIMATED,
            "CPU %d was offline at the start, and may not be the kind of core that it is counted as",
            sums->unconfirmed_cpu);
}

static uint64_t counts_in_row(const struct mtp_cluster_traffic *own, const uint64_t *counts, size_t row)
{
    if (row == MTP_EXIT_ROW)
        return counts[own->main_count];
    return counts[0] + (own->main_count > 1 ? counts[1] : 0);
}

static void raise_caveats(const struct mtp_traffic *traffic, const struct sums *sums,
                          struct mtp_source *source)
{
    for (size_t i = 0; i < traffic->caveat_count; i++) {
        const struct mtp_caveat *caveat = &traffic->caveats[i];
        bool contributed = false;
        for (size_t cluster = 0; !caveat->standing && cluster < traffic->topology->cluster_count; cluster++) {
            const struct mtp_cluster_traffic *own = &traffic->clusters[cluster];
            contributed |= caveat->clusters >> cluster & 1 &&
                           counts_in_row(own, sums->clusters[cluster].scaled, caveat->row) !=
                               counts_in_row(own, own->counts, caveat->row);
        }
        if (contributed)
            mtp_row_condition(&source->rows[caveat->row], caveat->code, caveat->on, caveat->doubt, "%s",
                              caveat->text);
    }
}

static bool has_counted(const struct mtp_traffic *traffic, const struct sums *sums, size_t row)
{
    for (size_t i = 0; i < traffic->topology->cluster_count; i++)
        if (counts_in_row(&traffic->clusters[i], sums->clusters[i].counts, row) > 0)
            return true;
    return false;
}

/* A whole CPU may really be idle, so there it is the trial at the open that tells idle from broken. */
static bool is_stuck(const struct mtp_traffic *traffic, const struct sums *sums, size_t cluster, size_t row,
                     bool cpu_wide)
{
    const struct cluster_sum *sum = &sums->clusters[cluster];
    const struct mtp_cluster_traffic *own = &traffic->clusters[cluster];
    if (counts_in_row(own, sum->counts, row) > 0)
        return false;
    if (row == MTP_EXIT_ROW) {
        /* Until some cluster has counted a refill, nothing shows that the event works at all. */
        double due_bytes = has_counted(traffic, sums, row) ? REFILL_DUE_BYTES : 0;
        return own->stuck[MTP_CORE_ROW] ||
               (double)sum->counts[0] * traffic->recipes.of[cluster].width > due_bytes;
    }
    return traffic->recipes.of[cluster].motion != MTP_MOVES && sum->running_ns >= STUCK_AFTER_NS &&
           (cpu_wide || sum->running_ns >= sums->running_ns / STUCK_SHARE_PARTS);
}

static void note_stuck(struct mtp_traffic *traffic, const struct sums *sums, size_t row, bool cpu_wide,
                       struct mtp_row *out)
{
    unsigned stuck = 0;
    char names[MTP_NOTE_SIZE / 2];
    for (size_t i = 0; i < traffic->topology->cluster_count; i++) {
        struct mtp_cluster_traffic *own = &traffic->clusters[i];
        own->stuck[row] = is_stuck(traffic, sums, i, row, cpu_wide);
        stuck |= (unsigned)own->stuck[row] << i;
    }
    if (!stuck) {
        mtp_row_withdraw(out, "counter_stuck");
        return;
    }
    mtp_name_clusters(traffic->topology, stuck, names, sizeof names);
    mtp_row_note(
        out, "counter_stuck", MTP_ON_ALL, has_counted(traffic, sums, row) ? MTP_DOUBT_LOW : MTP_DOUBT_UNKNOWN,
        "the counters of %s ran and never moved: the core or its emulator lacks these events", names);
}

static void update_raw_counters(const struct mtp_cluster_traffic *own, const struct cluster_sum *sum,
                                struct mtp_counter *counters)
{
    for (size_t i = 0; i < own->main_count; i++) {
        counters[i].count = sum->counts[i];
        counters[i].running_ns = sum->running_ns;
        counters[i].enabled_ns = sum->running_ns + sum->scaled_ns + sum->starved_ns;
        counters[i].doubts = own->stuck[MTP_CORE_ROW] ? MTP_DOUBT_UNKNOWN : MTP_DOUBT_NONE;
    }
}

void mtp_traffic_update(struct mtp_traffic *traffic, const struct mtp_tally *tally, struct mtp_source *source)
{
    struct sums sums = {0};
    uint64_t bytes[MTP_MAX_SOURCE_ROWS][MTP_DIRECTIONS] = {0};
    for (size_t i = 0; i < tally->task_count; i++) {
        const struct mtp_track *track = &tally->tasks[i].tracks[MTP_TRAFFIC_LANE];
        for (size_t cell = 0; cell < track->cell_count; cell++)
            add_cell(traffic, &track->cells[cell], &sums);
        sums.absences += track->absences;
    }
    raise_caveats(traffic, &sums, source);
    for (size_t row = 0; row < source->row_count; row++) {
        raise_incidents(traffic, &sums, &source->rows[row]);
        note_stuck(traffic, &sums, row, tally->tasks[0].tid < 0, &source->rows[row]);
    }
    for (size_t i = 0; i < traffic->topology->cluster_count; i++) {
        struct mtp_cluster_traffic *own = &traffic->clusters[i];
        memcpy(own->counts, sums.clusters[i].scaled, sizeof own->counts);
        for (size_t member = 0; member < own->count; member++)
            mtp_traffic_add(traffic, i, member, own->counts[member], bytes);
        if (traffic->recipes.of[i].wanted && traffic->recipes.of[i].width == 0)
            update_raw_counters(own, &sums.clusters[i], &source->counters[own->first_counter]);
    }
    for (size_t row = 0; row < source->row_count; row++) {
        struct mtp_totals *totals = &source->rows[row].totals;
        memcpy(totals->bytes, bytes[row], sizeof totals->bytes);
        totals->counted_ns = sums.running_ns;
        totals->due_ns = sums.running_ns + sums.scaled_ns;
    }
    traffic->starved_ns = sums.starved_ns;
    traffic->unconfirmed_counts = sums.unconfirmed_counts;
    traffic->outages = sums.outages;
    traffic->absences = sums.absences;
}
