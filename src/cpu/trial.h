/* Small experiments on one core: how many counters are free, and what they count for known traffic. */
#ifndef MTP_CPU_TRIAL_H
#define MTP_CPU_TRIAL_H

#include "cpu/group.h"
#include "cpu/topology.h"

typedef void mtp_trial(size_t cluster, int cpu, void *user);

/* Runs `trial` for each cluster in the bit set `clusters`, on a thread of its own that is pinned to one of
 * its CPUs. A cluster that this process may not run on is left out. */
void mtp_run_trials(const struct mtp_topology *topology, unsigned clusters, mtp_trial *trial, void *user);

/* The rest are for use inside a trial. */

/* Whether `count` copies of `event` all get a counter, for all of the time. */
bool mtp_counters_are_free(const struct mtp_cpu_event *event, size_t count, int cpu);

struct mtp_array {
    uint64_t *words;
    size_t bytes;
};

/* A mapping of its own, untouched. `bytes` is a multiple of 64 KiB. */
bool mtp_array_map(struct mtp_array *array, size_t bytes);
void mtp_array_unmap(struct mtp_array *array);

/* One whole pass over struct mtp_array, each. A write stores something new every time. */
void mtp_read_pass(void *array);
void mtp_write_pass(void *array);

struct mtp_pass_counts {
    double counts[2]; /* scaled, if the counters were shared */
    uint64_t duration_ns;
    bool scaled;
};

/* Counts one or two events over one call of `pass`. False if they did not open, or never ran. */
bool mtp_count_pass(const struct mtp_cpu_event *events, size_t count, int cpu, void (*pass)(void *),
                    void *user, struct mtp_pass_counts *result);

/* The counts for one crossing of an array, from an event that has reads and writes together. A read pass may
 * add clean evictions and a write pass fetches, so the smaller is taken: the width is then never too small.
 */
static inline double mtp_one_crossing(double read_pass_counts, double write_pass_counts)
{
    return MTP_MIN(read_pass_counts, write_pass_counts);
}

/* 16, 32 or 64 if `bytes_per_count` is near one of them; else 0. */
unsigned mtp_usual_width(double bytes_per_count);

#endif
