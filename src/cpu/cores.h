/* What is known of each kind of core: which events show its traffic, and what one count is worth. */
#ifndef MTP_CPU_CORES_H
#define MTP_CPU_CORES_H

#include "os/base.h"

#define MTP_LINE_BYTES 64

/* Arm ARM, common PMU events. */
enum mtp_arm_event {
    MTP_L2D_CACHE_REFILL = 0x17,
    MTP_L2D_CACHE_WB = 0x18,
    MTP_BUS_ACCESS = 0x19,
    MTP_L3D_CACHE_REFILL = 0x2a,
    MTP_BUS_ACCESS_RD = 0x60,
    MTP_BUS_ACCESS_WR = 0x61,
    MTP_L3D_CACHE_REFILL_RD = 0xa2,
};

enum mtp_core_events {
    MTP_EVENTS_UNDOCUMENTED, /* one of the next two; a probe decides */
    MTP_EVENTS_SPLIT,        /* BUS_ACCESS_RD and BUS_ACCESS_WR */
    MTP_EVENTS_COMBINED,     /* BUS_ACCESS alone */
    MTP_EVENTS_L2,           /* L2 refills and write-backs, where the L2 is the cluster's last cache */
    MTP_EVENTS_X86,          /* one event for lines read */
    MTP_EVENTS_NONE,
};

/* Such events count beats on the core's bus. The others count lines that leave the cluster. */
static inline bool mtp_counts_beats(enum mtp_core_events events)
{
    return events == MTP_EVENTS_UNDOCUMENTED || events == MTP_EVENTS_SPLIT || events == MTP_EVENTS_COMBINED;
}

/* What share of the lines that leave the cluster a refill event sees. */
enum mtp_refill_trust {
    MTP_REFILL_UNCHECKED,
    MTP_REFILL_EXACT,
    MTP_REFILL_LOW,
    MTP_REFILL_HIGH,
    MTP_REFILL_DEAD,
};

/* How a core's count of writes compares with the bytes that were written. */
enum mtp_write_trust {
    MTP_WRITES_HIGH, /* clean evictions may be counted too */
    MTP_WRITES_EXACT,
    MTP_WRITES_LOW,        /* stores that bypass the cache may be missed */
    MTP_WRITES_UNRELIABLE, /* both were seen, so the count is neither bound */
};

struct mtp_x86_event {
    const char *name;
    uint64_t config, config1;
    const char *misses; /* what it leaves out */
};

struct mtp_core {
    uint8_t implementer;
    uint16_t part;
    const char *name;
    enum mtp_core_events events;
    uint8_t width;  /* bytes for each count of those events; 0 if there is not even a guess */
    uint8_t refill; /* the event for reads that left the cluster, or 0 */
    enum mtp_refill_trust refill_trust;
    const char *events_origin;
    const char *width_origin; /* NULL: the width is a guess */
    const struct mtp_x86_event *x86;
    bool in_complex; /* two such cores may share one bus, whose beats each of them counts */
};

/* Whether a measured width is so far from the expected one that both are in doubt. 0 contradicts nothing. */
static inline bool mtp_widths_contradict(double measured, double expected)
{
    return measured > 0 && expected > 0 && (measured > 4.5 * expected || expected > 4.5 * measured);
}

/* Neither returns NULL: a core that is not in the table gets a row with no name. */
const struct mtp_core *mtp_arm_core(uint32_t midr);
const struct mtp_core *mtp_x86_core(const char *vendor, unsigned family, unsigned model);

#endif
