/* Known traffic on one core, and what its counters made of it. */
#ifndef MTP_CLI_CALIBRATE_RUN_H
#define MTP_CLI_CALIBRATE_RUN_H

#include "cpu/calibration.h"

enum workload {
    WORKLOAD_READ,
    WORKLOAD_WRITE,
    WORKLOAD_COPY,
    WORKLOAD_MATVEC,
    WORKLOADS,
};

struct workload_result {
    const char *name;
    uint64_t expected[2]; /* bytes read and written */
    double counts[2];     /* of the core's one or two events; negative if there is no such event */
    uint64_t duration_ns;
};

struct core_run {
    const char *failure; /* why there are no results, or NULL */
    enum mtp_core_events events;
    struct workload_result results[WORKLOADS];
    double measured_width; /* before it is rounded to `found.width` */
    double refill_share;   /* of the read pass's lines; negative if the core has no refill event */
    struct mtp_core_calibration found; /* its width is 0 if the counts make no sense */
};

/* Inside a trial on `cpu`. `progress` is told of each workload before it runs. */
void calibrate_core(struct core_run *check, const struct mtp_core *core, int cpu, bool user_only,
                    void (*progress)(const char *workload));

#endif
