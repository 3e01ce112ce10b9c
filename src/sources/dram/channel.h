/* One instance of a controller's PMU: its events on each CPU of its cpumask. */
#ifndef MTP_SOURCES_DRAM_CHANNEL_H
#define MTP_SOURCES_DRAM_CHANNEL_H

#include "os/perf.h"
#include "os/pmu.h"
#include "sources/dram/controllers.h"

struct mtp_dram_counter {
    int fd;
    size_t term;
    bool needs_baseline;
    struct mtp_perf_count seen;   /* at the last read */
    struct mtp_perf_count scaled; /* at the last read before which it had run */
};

struct mtp_dram_channel {
    struct mtp_pmu pmu;
    const struct mtp_dram_controller *controller;
    struct mtp_pmu_event events[MTP_DRAM_MAX_TERMS];
    int bytes[MTP_DRAM_MAX_TERMS]; /* for each count: the kernel's figure if it gives one, else the table's */
    size_t term_count;
    bool kernel_scale;
    struct mtp_dram_counter *counters;
    size_t counter_count;
    uint64_t read_ns; /* when the last read, or the opening, had ended */
    bool left_out;
};

/* What a channel counted between two reads. */
struct mtp_dram_step {
    int64_t bytes[MTP_DIRECTIONS]; /* by the terms' own directions */
    uint64_t due_ns, counted_ns;
    unsigned starved; /* enum mtp_directions that have a counter which has never run */
    bool stopped;     /* a counter was off for a part of the time */
    bool impossible;
};

/* Looks the events up. MTP_E_UNAVAILABLE if the PMU is not of this kind after all. */
int mtp_dram_channel_find(struct mtp_dram_channel *channel, const char *name,
                          const struct mtp_dram_controller *controller, struct mtp_error *err);
/* Opens the counters, or opens them afresh, on the CPUs that the cpumask names now. 0 or negative errno. */
int mtp_dram_channel_open(struct mtp_dram_channel *channel);
/* For an open channel that is MTP_DRAM_IN_ROUNDS: makes the driver fetch new values for all of them. */
void mtp_dram_channel_refresh(const struct mtp_dram_channel *channel);
/* 0 or negative errno. After a failure `step` still holds what the other counters gave. */
int mtp_dram_channel_read(struct mtp_dram_channel *channel, struct mtp_dram_step *step);
void mtp_dram_channel_close(struct mtp_dram_channel *channel);

#endif
