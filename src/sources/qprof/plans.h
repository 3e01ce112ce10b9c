/* Which of Qualcomm Profiler's capabilities and metrics measure each engine. */
#ifndef MTP_SOURCES_QPROF_PLANS_H
#define MTP_SOURCES_QPROF_PLANS_H

#include "sources/qprof/integrator.h"

#define MTP_QPROF_PLANS 2

struct mtp_qprof_plan {
    const char *capability;
    unsigned sampling_ms;
    bool in_megabytes; /* else bytes a second */
    struct mtp_qprof_metric metrics[MTP_QPROF_MAX_METRICS + 1];
    enum mtp_note_code caveat_code;
    const char *caveat; /* what these metrics miss, or NULL */
};

struct mtp_qprof_engine {
    const char *point;
    struct mtp_qprof_plan plans[MTP_QPROF_PLANS]; /* best first */
    /* Variables that list more metrics, by direction; and a capability that means more cores. All optional.
     */
    const char *more_metrics[2];
    const char *second_core;
};

extern const struct mtp_qprof_engine mtp_qprof_gpu, mtp_qprof_npu;

/* Adds the metrics that the environment names to each plan. */
int mtp_qprof_add_users_metrics(struct mtp_qprof_engine *engine, struct mtp_error *err);
/* As the helper takes it. */
void mtp_qprof_plan_argument(const struct mtp_qprof_plan *plan, char *text, size_t size);
void mtp_qprof_describe(const struct mtp_qprof_plan *plan, uint64_t sampling_ms, struct mtp_row *row);

#endif
