/* From batches of sampled rates to a row's running totals. Each sample counts once, for its own time. */
#ifndef MTP_SOURCES_QPROF_INTEGRATOR_H
#define MTP_SOURCES_QPROF_INTEGRATOR_H

#include "sources/qprof/protocol.h"
#include "sources/qprof/timebase.h"
#include "sources/source.h"

#define MTP_QPROF_MAX_METRICS 16

struct mtp_qprof_metric {
    uint32_t id; /* 0 ends a list */
    enum mtp_direction direction;
};

struct mtp_qprof_stream {
    struct mtp_qprof_metric metric;
    struct mtp_qprof_spacing spacing;
    bool seen;
    uint64_t stamp, end_ns; /* of its latest sample */
};

struct mtp_qprof_span {
    uint64_t begin_ns, end_ns, bytes;
    enum mtp_direction direction;
};

struct mtp_qprof_integrator {
    struct mtp_row *row;
    double unit_bytes; /* a second */
    uint64_t sampling_ns, streaming_ns;
    struct mtp_qprof_timebase timebase;
    struct mtp_qprof_stream streams[MTP_QPROF_MAX_METRICS];
    size_t stream_count;
    /* Metrics may come in batches of their own, so spans wait here until all have come that far. */
    struct mtp_qprof_span waiting[4 * MTP_QPROF_MAX_SAMPLES];
    size_t waiting_count;
};

/* `row` arrives late. Rates are in `unit_bytes` a second. */
void mtp_qprof_integrator_start(struct mtp_qprof_integrator *integrator, struct mtp_row *row,
                                const struct mtp_qprof_metric *metrics, double unit_bytes,
                                const struct mtp_qprof_message *started);
void mtp_qprof_integrate(struct mtp_qprof_integrator *integrator, const struct mtp_qprof_message *batch,
                         const struct mtp_qprof_clocks *clocks);
/* Adds all that still waits to the row. */
void mtp_qprof_flush(struct mtp_qprof_integrator *integrator);

#endif
