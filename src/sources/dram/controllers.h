/* The memory controllers, and the PMUs nearest to them, whose bytes per count are known. */
#ifndef MTP_SOURCES_DRAM_CONTROLLERS_H
#define MTP_SOURCES_DRAM_CONTROLLERS_H

#include "sources/source.h"

#define MTP_DRAM_MAX_TERMS 9

struct mtp_dram_term {
    const char *event; /* as mtp_pmu_event takes it; NULL ends the list */
    enum mtp_direction direction;
    int bytes; /* for each count; negative if it is subtracted */
};

enum mtp_dram_reach {
    MTP_DRAM_EVERYTHING,
    MTP_DRAM_CPUS_ONLY,    /* at DRAM, but blind to other masters */
    MTP_DRAM_CLUSTER_EXIT, /* a system cache may follow */
};

enum mtp_dram_traits {
    MTP_DRAM_KNOWN_BY_EVENT = 1, /* its names are firmware's, so any PMU that has its first event is one */
    MTP_DRAM_FIRMWARE = 2,       /* firmware copies the counts out every millisecond, from no known start */
    MTP_DRAM_IN_ROUNDS = 4,      /* the driver fetches them once in as many reads as there are open events */
};

struct mtp_dram_controller {
    const char *pmu;                   /* a shell pattern for the names of its instances */
    const char *file, *text;           /* if set, this file of the PMU must match this pattern */
    const struct mtp_dram_term *terms; /* up to MTP_DRAM_MAX_TERMS */
    const char *assumption;            /* what makes the figure an estimate, or NULL */
    enum mtp_dram_reach reach;
    const char *unit_key; /* if set, the assumption is only about the unit, which `calibrate` can settle */
    unsigned traits;
    const uint8_t *intel_models; /* if set, it is only for these of family 6; ends with 0 */
};

/* Far beyond any memory: 10 TB a second, and 1 TB for drivers that collect their counts only now and then. */
static inline bool mtp_is_impossible(double bytes, uint64_t ns)
{
    return bytes > 1e12 + 1e4 * (double)ns;
}

/* Best first, and ending with a NULL `pmu`. Rows may see the same traffic, so only one is ever used. */
extern const struct mtp_dram_controller mtp_dram_controllers[];
/* The same for each side of a Tensor's system cache, and for its TPU. */
extern const struct mtp_dram_controller mtp_slc_sides[2][2], mtp_tpu_ports[];
/* Patterns for controllers whose bytes per count nobody has published; ends with NULL. */
extern const char *const mtp_dram_unknown_widths[];

#endif
