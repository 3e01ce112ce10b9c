#include "sources/qprof/plans.h"

#include "os/clock.h"
#include "os/text.h"

#include <stdlib.h>

/* Names, ids and units: the profiler's own listings, as published in yankee624/qprof-bandwidth-profiling and
 * used by XRerate/MemoryTrafficProfiler. */
const struct mtp_qprof_engine mtp_qprof_gpu = {
    .point = "gpu_bus",
    .plans = {{"profiler:proc-gpu-specific-metrics", 50, false, {{4867, MTP_READ}, {4868, MTP_WRITE}}},
              {"profiler:apps-proc-ddr-metrics",
               10,
               true,
               {{4663, MTP_TOTAL}},
               MTP_NOTE_PORTS_MISSING,
               "metric 4663 may watch only one of the GPU's two bus ports"}},
};

/* Requests of 128 and of 256 bytes. */
#define NPU_PLAN(capability)                                                                                 \
    {                                                                                                        \
        capability, 10, true, {{4141, MTP_READ}, {4144, MTP_READ}, {4142, MTP_WRITE}, {4143, MTP_WRITE}},    \
            MTP_NOTE_SMALL_REQUESTS, "requests of under 128 bytes are not counted"                           \
    }

const struct mtp_qprof_engine mtp_qprof_npu = {
    .point = "npu_bus",
    .plans = {NPU_PLAN("profiler:nsp-dsp-metrics"), NPU_PLAN("profiler:cdsp-dsp-metrics")},
    .more_metrics = {[MTP_READ] = "MEMTRAFFIC_QPROF_NPU_READS", [MTP_WRITE] = "MEMTRAFFIC_QPROF_NPU_WRITES"},
    .second_core = "profiler:nsp1-dsp-metrics",
};

static int add_metric(struct mtp_qprof_plan *plan, const char *variable, const char *text,
                      enum mtp_direction direction, struct mtp_error *err)
{
    uint64_t id;
    if (!mtp_parse_u64(text, &id) || id == 0 || id > UINT16_MAX)
        return mtp_fail(err, MTP_E_INVALID, "%s: '%s' is not a metric's id", variable, text);
    struct mtp_qprof_metric *metric = plan->metrics;
    while (metric->id && metric->id != id)
        metric++;
    if (metric->id && metric->direction != direction)
        return mtp_fail(err, MTP_E_INVALID, "%s: metric %s is counted in the other direction", variable,
                        text);
    if (metric == plan->metrics + MTP_QPROF_MAX_METRICS)
        return mtp_fail(err, MTP_E_INVALID, "%s: more than %d metrics", variable, MTP_QPROF_MAX_METRICS);
    if (!metric->id)
        plan->caveat = "requests of sizes that these metrics leave out are not counted";
    *metric = (struct mtp_qprof_metric){(uint32_t)id, direction};
    return 0;
}

int mtp_qprof_add_users_metrics(struct mtp_qprof_engine *engine, struct mtp_error *err)
{
    int rc = 0;
    for (int direction = MTP_READ; direction <= MTP_WRITE; direction++) {
        const char *variable = engine->more_metrics[direction];
        const char *list = variable ? getenv(variable) : NULL;
        char copy[256];
        mtp_copy(copy, sizeof copy, list ? list : "");
        char *rest = copy;
        for (const char *item; rc == 0 && (item = mtp_next_item(&rest, ", +"));)
            for (size_t i = 0; rc == 0 && i < MTP_QPROF_PLANS; i++)
                rc = add_metric(&engine->plans[i], variable, item, (enum mtp_direction)direction, err);
    }
    return rc;
}

void mtp_qprof_plan_argument(const struct mtp_qprof_plan *plan, char *text, size_t size)
{
    snprintf(text, size, "%s %u", plan->capability, plan->sampling_ms);
    for (const struct mtp_qprof_metric *metric = plan->metrics; metric->id; metric++)
        mtp_append(text, size, " %u", metric->id);
}

static void describe_method(const struct mtp_qprof_plan *plan, struct mtp_row *row)
{
    static const char *const labels[] = {" read = ", " write = ", " total = "};
    snprintf(row->method, sizeof row->method, "Qualcomm Profiler's %s:", plan->capability);
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        const char *before = labels[direction];
        for (const struct mtp_qprof_metric *metric = plan->metrics; metric->id; metric++) {
            if ((int)metric->direction == direction) {
                mtp_append(row->method, sizeof row->method, "%s%u", before, metric->id);
                before = " + ";
            }
        }
        if (before != labels[direction])
            mtp_append(row->method, sizeof row->method, ",");
    }
    mtp_append(row->method, sizeof row->method, " each in %s x the time that its sample covers",
               plan->in_megabytes ? "MB/s" : "B/s");
}

void mtp_qprof_describe(const struct mtp_qprof_plan *plan, uint64_t sampling_ms, struct mtp_row *row)
{
    describe_method(plan, row);
    row->resolution_ns = sampling_ms * MTP_MILLISECOND;
    mtp_row_note(row, MTP_NOTE_FROM_RATES, MTP_ON_ALL, "derived from rates sampled every %u ms%s",
                 (unsigned)sampling_ms,
                 plan->in_megabytes ? "; 4.9% too low if the profiler's MB is 2^20 bytes" : "");
    if (plan->caveat)
        mtp_row_note(row, plan->caveat_code, MTP_ON_ALL, "%s", plan->caveat);
    if (plan->metrics[0].direction == MTP_TOTAL)
        mtp_row_note(row, MTP_NOTE_NO_SPLIT, MTP_ON_SPLIT, "this metric counts reads and writes together");
}
