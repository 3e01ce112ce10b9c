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

struct mtp_dram_controller {
    const char *pmu;         /* a shell pattern for the names of its instances */
    const char *file, *text; /* if set, this file of the PMU must match this pattern */
    struct mtp_dram_term terms[MTP_DRAM_MAX_TERMS + 1];
    const char *assumption; /* what makes the figure an estimate, or NULL */
    enum mtp_dram_reach reach;
};

/* Best first, and ending with a NULL `pmu`. Rows may see the same traffic, so only one is ever used. */
extern const struct mtp_dram_controller mtp_dram_controllers[];
/* Patterns for controllers whose bytes per count nobody has published; ends with NULL. */
extern const char *const mtp_dram_unknown_widths[];

#endif
