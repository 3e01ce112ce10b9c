/* What `doctor` finds: the clusters, and each source opened and closed again. */
#ifndef MTP_CLI_DOCTOR_PROBE_H
#define MTP_CLI_DOCTOR_PROBE_H

#include "cpu/event_plan.h"
#include "sources/source.h"

struct probed_source {
    const struct mtp_source_ops *ops;
    struct mtp_error why; /* its code is 0 if the source works */
    struct mtp_row rows[MTP_MAX_SOURCE_ROWS];
    size_t row_count;
    struct mtp_fact facts[16];
    size_t fact_count;
};

struct doctor_probe {
    struct mtp_topology topology; /* has no clusters if it could not be read */
    struct mtp_event_plans plans;
    int free_counters[MTP_MAX_CLUSTERS]; /* -1: not known */
    struct mtp_error system_wide; /* why -a would fail where a command can be counted; else its code is 0 */
    struct probed_source sources[16];
    size_t source_count;
};

void doctor_probe_run(struct doctor_probe *probe);

#endif
