#include "cpu/width_probe.h"

#include "cpu/trial.h"

#include <stdatomic.h>

enum {
    MIB = 1 << 20,
    PROBE_L2_MULTIPLE = 8,
    SMALLEST_PROBE = 4 * MIB,
    DSU_PROBE = 24 * MIB, /* the largest L2 of a Cortex core is 3 MiB */
    LARGEST_PROBE = 96 * MIB,
};

/* What this process has probed. Two threads that race may both probe, which is harmless. */
static struct {
    _Atomic uint32_t midr; /* 0 until the slot is filled */
    struct mtp_width_probe result;
} probes[2 * MTP_MAX_CLUSTERS];
static atomic_size_t probe_count;

static bool recall_probe(uint32_t midr, struct mtp_width_probe *probe)
{
    for (size_t i = 0; i < MTP_COUNT(probes); i++) {
        if (probes[i].midr == midr) {
            *probe = probes[i].result;
            return true;
        }
    }
    return false;
}

static void remember_probe(uint32_t midr, const struct mtp_width_probe *probe)
{
    size_t slot = probe_count++;
    if (slot < MTP_COUNT(probes)) {
        probes[slot].result = *probe;
        probes[slot].midr = midr;
    }
}

static size_t probe_bytes(const struct mtp_core *core, int cpu)
{
    uint64_t l2_mib = (mtp_cache_bytes(cpu, 2, 2) * PROBE_L2_MULTIPLE + MIB - 1) / MIB;
    if (l2_mib == 0)
        return core->events == MTP_EVENTS_SPLIT ? DSU_PROBE : LARGEST_PROBE;
    return (size_t)MTP_MIN(MTP_MAX(l2_mib * MIB, SMALLEST_PROBE), LARGEST_PROBE);
}

/* One pass with the first or second of the events. False if it could not be counted. */
static bool count_pass(enum mtp_core_events kind, size_t which, bool user_only, int cpu, void (*pass)(void *),
                       struct mtp_array *array, double *counts)
{
    struct mtp_traffic_event events[2];
    struct mtp_pass_counts result;
    mtp_main_events(NULL, kind, user_only, events);
    bool counted = mtp_count_pass(&events[which].perf, 1, cpu, pass, array, &result);
    *counts = result.counts[0];
    return counted;
}

static uint8_t width_from(const struct mtp_array *array, double counts)
{
    return counts > 0 ? (uint8_t)mtp_usual_width((double)array->bytes / counts) : 0;
}

/* Where nothing says that BUS_ACCESS_WR exists, it must show that it sees a write pass. */
static bool probe_split(bool documented, bool user_only, int cpu, struct mtp_array *array,
                        struct mtp_width_probe *probe)
{
    double reads, writes;
    bool counted = count_pass(MTP_EVENTS_SPLIT, 0, user_only, cpu, mtp_read_pass, array, &reads);
    probe->moved = reads > 0;
    probe->width = width_from(array, reads);
    probe->split =
        documented ||
        (probe->width && count_pass(MTP_EVENTS_SPLIT, 1, user_only, cpu, mtp_write_pass, array, &writes) &&
         width_from(array, writes) == probe->width);
    return counted;
}

static bool probe_combined(bool user_only, int cpu, struct mtp_array *array, struct mtp_width_probe *probe)
{
    double reads, writes;
    /* The counted write pass then evicts as many dirty lines as it leaves in the cache. */
    mtp_write_pass(array);
    if (!count_pass(MTP_EVENTS_COMBINED, 0, user_only, cpu, mtp_write_pass, array, &writes) ||
        !count_pass(MTP_EVENTS_COMBINED, 0, user_only, cpu, mtp_read_pass, array, &reads))
        return false;
    probe->moved |= reads > 0;
    probe->width = width_from(array, mtp_one_crossing(reads, writes));
    return true;
}

static bool run_probe(const struct mtp_core *core, bool user_only, int cpu, struct mtp_width_probe *probe)
{
    struct mtp_array array;
    bool counted = false;
    *probe = (struct mtp_width_probe){0};
    if (!mtp_array_map(&array, probe_bytes(core, cpu)))
        return false;
    if (core->events != MTP_EVENTS_COMBINED) {
        mtp_write_pass(&array); /* untouched pages would all be one page of zeros */
        counted = probe_split(core->events == MTP_EVENTS_SPLIT, user_only, cpu, &array, probe);
    }
    if (!probe->split)
        counted = probe_combined(user_only, cpu, &array, probe);
    mtp_array_unmap(&array);
    return counted;
}

bool mtp_probe_width(const struct mtp_cluster *cluster, bool user_only, int cpu,
                     struct mtp_width_probe *probe)
{
    if (recall_probe(cluster->midr, probe))
        return true;
    if (!run_probe(cluster->core, user_only, cpu, probe))
        return false;
    remember_probe(cluster->midr, probe);
    return true;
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
