/* What `doctor` finds: the clusters, and each source opened, read once and closed again. */
#ifndef MTP_CLI_DOCTOR_PROBE_H
#define MTP_CLI_DOCTOR_PROBE_H

#include "cpu/ceiling.h"
#include "cpu/event_plan.h"
#include "sources/source.h"

#include <string.h>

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
    struct mtp_ceiling ceiling;   /* the saved one */
    struct mtp_error calibration_fault; /* code 0 unless a saved one cannot be used */
    struct probed_source *sources;
    size_t source_count;
};

/* False when out of memory. The caller frees `sources`. */
bool doctor_probe_run(struct doctor_probe *probe);

/* Hardware that this device simply lacks. Every device has a CPU. */
static inline bool is_absent(const struct probed_source *source)
{
    return source->why.code == MTP_E_UNAVAILABLE && strcmp(source->ops->name, "cpu") != 0;
}

static inline bool is_only_when_named(const struct probed_source *source)
{
    return source->ops->flags & (MTP_SOURCE_WHEN_NAMED | MTP_SOURCE_RUNS_COMMAND);
}

#endif
