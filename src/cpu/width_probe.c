#include "cpu/width_probe.h"

#include "cpu/trial.h"

enum {
    MIB = 1 << 20,
    PROBE_L2_MULTIPLE = 8,
    SMALLEST_PROBE = 4 * MIB,
    DSU_PROBE = 24 * MIB, /* the largest L2 of a Cortex core is 3 MiB */
    LARGEST_PROBE = 96 * MIB,
};

static size_t probe_bytes(const struct mtp_core *core, int cpu)
{
    uint64_t l2_mib = (mtp_cache_bytes(cpu, 2, 2) * PROBE_L2_MULTIPLE + MIB - 1) / MIB;
    if (l2_mib == 0)
        return core->events == MTP_EVENTS_SPLIT ? DSU_PROBE : LARGEST_PROBE;
    return (size_t)MTP_MIN(MTP_MAX(l2_mib * MIB, SMALLEST_PROBE), LARGEST_PROBE);
}

struct passes {
    bool user_only;
    int cpu;
    struct mtp_array array;
    bool scaled;
};

/* The counts of the first or second of the events over one pass. Negative if it could not be counted. */
static double count_pass(struct passes *passes, enum mtp_core_events kind, size_t which, void (*pass)(void *))
{
    struct mtp_traffic_event events[2];
    struct mtp_pass_counts result;
    mtp_main_events(NULL, kind, passes->user_only, events);
    if (!mtp_count_pass(&events[which].perf, 1, passes->cpu, pass, &passes->array, &result))
        return -1;
    passes->scaled |= result.scaled;
    return result.counts[0];
}

static double bytes_per_count(const struct passes *passes, double counts)
{
    return counts > 0 ? (double)passes->array.bytes / counts : 0;
}

/* Where nothing says that BUS_ACCESS_WR exists, it must show that it sees a write pass. */
static bool probe_split(struct passes *passes, bool documented, struct mtp_width_probe *probe)
{
    double reads = count_pass(passes, MTP_EVENTS_SPLIT, 0, mtp_read_pass);
    probe->bytes_per_count = bytes_per_count(passes, reads);
    probe->split = documented;
    unsigned width = mtp_usual_width(probe->bytes_per_count);
    if (!documented && width) {
        double writes = count_pass(passes, MTP_EVENTS_SPLIT, 1, mtp_write_pass);
        probe->split = mtp_usual_width(bytes_per_count(passes, writes)) == width;
    }
    return reads >= 0;
}

static bool probe_combined(struct passes *passes, struct mtp_width_probe *probe)
{
    /* The counted write pass then evicts as many dirty lines as it leaves in the cache. */
    mtp_write_pass(&passes->array);
    double writes = count_pass(passes, MTP_EVENTS_COMBINED, 0, mtp_write_pass);
    double reads = count_pass(passes, MTP_EVENTS_COMBINED, 0, mtp_read_pass);
    probe->bytes_per_count = bytes_per_count(passes, mtp_one_crossing(reads, writes));
    return reads >= 0 && writes >= 0;
}

bool mtp_probe_width(const struct mtp_cluster *cluster, bool user_only, int cpu,
                     struct mtp_width_probe *probe)
{
    const struct mtp_core *core = cluster->core;
    struct passes passes = {user_only, cpu};
    bool counted = false;
    *probe = (struct mtp_width_probe){0};
    if (!mtp_array_map(&passes.array, probe_bytes(core, cpu)))
        return false;
    if (core->events != MTP_EVENTS_COMBINED) {
        mtp_write_pass(&passes.array); /* untouched pages would all be one page of zeros */
        counted = probe_split(&passes, core->events == MTP_EVENTS_SPLIT, probe);
    }
    if (!probe->split)
        counted = probe_combined(&passes, probe);
    mtp_array_unmap(&passes.array);
    probe->scaled = passes.scaled;
    return counted;
}

/* Fresh pages cannot be in a cache, so working counters see something of this. */
enum mtp_counter_health mtp_probe_health(const struct mtp_traffic_event *events, size_t count, int cpu)
{
    struct mtp_array array;
    struct mtp_pass_counts filled;
    struct mtp_pass_counts read;
    enum mtp_counter_health health = MTP_HEALTH_UNTESTED;
    if (mtp_array_map(&array, SMALLEST_PROBE) &&
        mtp_count_pass(&events[count - 1].perf, 1, cpu, mtp_write_pass, &array, &filled) &&
        mtp_count_pass(&events[0].perf, 1, cpu, mtp_read_pass, &array, &read))
        health = filled.counts[0] + read.counts[0] > 0 ? MTP_HEALTH_COUNTING : MTP_HEALTH_STUCK;
    mtp_array_unmap(&array);
    return health;
}
