/* Samples the target's call stacks, and the code around each sample too if objects are wanted. */
#ifndef MTP_SAMPLING_SAMPLER_H
#define MTP_SAMPLING_SAMPLER_H

#include "sampling/perf_ring.h"
#include "sampling/sample_clock.h"
#include "sampling/sample_events.h"
#include "sources/source.h"

struct sampler_plan {
    const struct mtp_request *request;
    const struct sample_event *event; /* NULL: each cluster's event of traffic */
    uint64_t period;                  /* 0: the event's own */
    bool objects;
    const struct mtp_event_plans *counted; /* the plans of the `cpu` row, or NULL if there is none */
};

/* It starts zeroed. */
struct sampler {
    struct mtp_topology topology;
    struct sampled_cpu {
        struct perf_ring ring;
        struct sample_event event;
    } * cpus;
    size_t cpu_count;
    int *fds;
    size_t fd_count;
    struct sample_layout layout;
    struct sample_clock clock;
    bool user_only;
};

/* A command is sampled from its exec, any other target at once. On failure the sampler is closed again. */
int sampler_open(struct sampler *sampler, const struct sampler_plan *plan, struct mtp_error *err);
/* The `sampler` line. */
void sampler_describe(const struct sampler *sampler, struct json *json);
void sampler_drain(struct sampler *sampler, struct json *json, bool last);
void sampler_close(struct sampler *sampler);

#endif
