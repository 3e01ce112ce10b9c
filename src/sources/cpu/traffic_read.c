/* Adds a counter set's CPU groups up into the rows, and raises the notes that a reading calls for. */
#include "sources/cpu/traffic.h"

#include <string.h>

enum {
    /* No task runs this long on a core, and for this share of its time, without crossing its bus. */
    STUCK_AFTER_NS = 50 * 1000,
    STUCK_SHARE_PARTS = 200,
    /* Nor read this much without one line from beyond the cluster. */
    REFILL_DUE_BYTES = 1 << 20,
};

struct cluster_sum {
    uint64_t counts[MTP_MOST_TRAFFIC_EVENTS], scaled[MTP_MOST_TRAFFIC_EVENTS];
    uint64_t running_ns, scaled_ns, starved_ns;
    uint32_t outages;
};

struct sums {
    uint64_t running_ns, scaled_ns, starved_ns, unconfirmed_counts;
    uint32_t outages, absences;
    int starved_cpu, unconfirmed_cpu;
    struct mtp_cpuset interrupted;
    struct cluster_sum clusters[MTP_MAX_CLUSTERS]; /* last, so that unused ones need no clearing */
};

static void check_identity(struct mtp_traffic *traffic, const struct mtp_cpu_group *cpu_group,
                           struct sums *sums)
{
    uint64_t counts = cpu_group->members[0].count + cpu_group->members[cpu_group->member_count - 1].count;
    if (counts == 0 || !mtp_cpuset_has(&traffic->unconfirmed, cpu_group->cpu))
        return;
    if (mtp_cluster_confirms(&traffic->topology->clusters[cpu_group->cluster], cpu_group->cpu)) {
        mtp_cpuset_remove(&traffic->unconfirmed, cpu_group->cpu);
        return;
    }
    sums->unconfirmed_counts += counts;
    sums->unconfirmed_cpu = cpu_group->cpu;
}

static void add_cpu_group(struct mtp_traffic *traffic, const struct mtp_cpu_group *cpu_group,
                          struct sums *sums)
{
    struct cluster_sum *sum = &sums->clusters[cpu_group->cluster];
    for (size_t i = 0; i < cpu_group->member_count; i++) {
        sum->counts[i] += cpu_group->members[i].count;
        sum->scaled[i] += cpu_group->members[i].scaled;
    }
    sum->running_ns += cpu_group->running_ns;
    sum->scaled_ns += cpu_group->scaled_ns;
    sum->starved_ns += cpu_group->starved_ns;
    sum->outages += cpu_group->outages;
    sums->running_ns += cpu_group->running_ns;
    sums->scaled_ns += cpu_group->scaled_ns;
    sums->starved_ns += cpu_group->starved_ns;
    sums->outages += cpu_group->outages;
    if (cpu_group->starved_ns)
        sums->starved_cpu = cpu_group->cpu;
    if (cpu_group->outages || cpu_group->perf.count == 0)
        mtp_cpuset_add(&sums->interrupted, cpu_group->cpu);
    check_identity(traffic, cpu_group, sums);
}

static void raise_incidents(const struct mtp_traffic *traffic, const struct sums *sums, struct mtp_row *row)
{
    if (sums->starved_ns > traffic->starved_ns) {
        mtp_row_condition(
            row, MTP_NOTE_MULTIPLEXED, MTP_ON_NONE,
            "the counters seem to have missed some time, as when the kernel or another tool holds them");
        /* A code of its own, since a figure that was only scaled has lost nothing. */
        mtp_row_condition(row, MTP_NOTE_COUNTERS_STARVED, MTP_ON_ALL,
                          "any traffic on CPU %d that met no counter is left out", sums->starved_cpu);
    }
    if (sums->outages != traffic->outages)
        mtp_row_incident(row, MTP_NOTE_CPU_OFFLINE, MTP_ON_ALL,
                         "CPU %s went offline or came online, and traffic just after that was missed",
                         mtp_cpuset_list(&sums->interrupted).text);
    if (sums->absences != traffic->absences)
        mtp_row_condition(row, MTP_NOTE_CPU_OFFLINE, MTP_ON_ALL,
                          "the program ran uncounted on a CPU that was offline at the start, or has no PMU");
    if (sums->unconfirmed_counts > traffic->unconfirmed_counts)
        mtp_row_condition(
            row, MTP_NOTE_CORE_ASSUMED, MTP_ON_ALL,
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
            mtp_row_condition(&source->rows[caveat->row], caveat->code, caveat->on, "%s", caveat->text);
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
               (double)sum->counts[0] * traffic->plans.of[cluster].width > due_bytes;
    }
    return traffic->plans.of[cluster].health != MTP_HEALTH_COUNTING && sum->running_ns >= STUCK_AFTER_NS &&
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
        mtp_row_withdraw(out, MTP_NOTE_COUNTER_STUCK);
        return;
    }
    mtp_name_clusters(traffic->topology, stuck, names, sizeof names);
    mtp_row_note(
        out, MTP_NOTE_COUNTER_STUCK, has_counted(traffic, sums, row) ? MTP_ON_ALL : MTP_NO_FIGURE(MTP_ON_ALL),
        "the counters of %s ran and never moved: the core or its emulator lacks these events", names);
}

static void update_raw_counters(const struct mtp_traffic *traffic, const struct mtp_counter_set *set,
                                size_t cluster, const struct cluster_sum *sum, struct mtp_source *source)
{
    const struct mtp_cluster_traffic *own = &traffic->clusters[cluster];
    struct mtp_counter *counters = &source->counters[own->first_counter];
    bool incomplete = traffic->plans.kernel_refused || sum->starved_ns || set->threads_missed;
    for (size_t i = 0; i < own->main_count; i++) {
        counters[i].count = sum->counts[i];
        counters[i].running_ns = sum->running_ns;
        counters[i].enabled_ns = sum->running_ns + sum->scaled_ns + sum->starved_ns;
        counters[i].losses = sum->outages;
        counters[i].doubts = own->stuck[MTP_CORE_ROW] ? MTP_DOUBT_UNKNOWN
                             : incomplete             ? MTP_DOUBT_LOW
                                                      : MTP_DOUBT_NONE;
        counters[i].note = counters[i].doubts ? "see the notes of the cpu row" : NULL;
    }
}

void mtp_traffic_update(struct mtp_traffic *traffic, const struct mtp_counter_set *set,
                        struct mtp_source *source)
{
    struct sums sums;
    memset(&sums, 0,
           offsetof(struct sums, clusters) + traffic->topology->cluster_count * sizeof sums.clusters[0]);
    uint64_t bytes[MTP_TRAFFIC_ROWS][MTP_DIRECTIONS] = {0};
    for (size_t i = 0; i < set->task_count; i++) {
        const struct mtp_task_group *task_group = &set->tasks[i].task_groups[MTP_TRAFFIC_GROUP];
        for (size_t cpu_group = 0; cpu_group < task_group->cpu_group_count; cpu_group++)
            add_cpu_group(traffic, &task_group->cpu_groups[cpu_group], &sums);
        sums.absences += task_group->absences;
    }
    raise_caveats(traffic, &sums, source);
    for (size_t row = 0; row < source->row_count; row++) {
        raise_incidents(traffic, &sums, &source->rows[row]);
        note_stuck(traffic, &sums, row, set->tasks[0].tid < 0, &source->rows[row]);
    }
    for (size_t i = 0; i < traffic->topology->cluster_count; i++) {
        struct mtp_cluster_traffic *own = &traffic->clusters[i];
        memcpy(own->counts, sums.clusters[i].scaled, sizeof own->counts);
        for (size_t member = 0; member < own->count; member++)
            mtp_traffic_add(traffic, i, member, own->counts[member], bytes);
        if (traffic->plans.of[i].wanted && traffic->plans.of[i].width == 0)
            update_raw_counters(traffic, set, i, &sums.clusters[i], source);
    }
    for (size_t row = 0; row < source->row_count; row++) {
        struct mtp_totals *totals = &source->rows[row].totals;
        memcpy(totals->bytes, bytes[row], sizeof totals->bytes);
        totals->counted_ns = sums.running_ns;
        totals->due_ns = sums.running_ns + sums.scaled_ns;
    }
    memcpy(traffic->booked, bytes, sizeof bytes);
    traffic->starved_ns = sums.starved_ns;
    traffic->unconfirmed_counts = sums.unconfirmed_counts;
    /* A CPU that comes back gets a new group, which marked programs do not have. */
    source->direct_outdated = sums.outages > 0;
    traffic->outages = sums.outages;
    traffic->absences = sums.absences;
}

bool mtp_traffic_read_fast(const struct mtp_traffic *traffic, struct mtp_counter_set *set,
                           struct mtp_source *source)
{
    if (!mtp_counter_set_read_fast(set, MTP_TRAFFIC_GROUP))
        return false;
    uint64_t bytes[MTP_TRAFFIC_ROWS][MTP_DIRECTIONS] = {0};
    for (size_t task = 0; task < set->task_count; task++) {
        const struct mtp_task_group *task_group = &set->tasks[task].task_groups[MTP_TRAFFIC_GROUP];
        for (const struct mtp_cpu_group *cpu_group = task_group->cpu_groups;
             cpu_group < task_group->cpu_groups + task_group->cpu_group_count; cpu_group++)
            for (size_t i = 0; i < cpu_group->member_count; i++)
                mtp_traffic_add(traffic, cpu_group->cluster, i,
                                cpu_group->members[i].just_read - cpu_group->members[i].last_read, bytes);
    }
    for (size_t row = 0; row < source->row_count; row++)
        for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
            source->rows[row].totals.bytes[direction] =
                traffic->booked[row][direction] + bytes[row][direction];
    return true;
}
