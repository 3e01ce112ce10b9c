#include "cli/calibrate_run.h"

#include "cpu/event_plan.h"
#include "cpu/trial.h"

#include <limits.h>
#include <string.h>

enum {
    MIB = 1 << 20,
    LEAST_BYTES = 128 * MIB,
    MOST_BYTES = 512 * MIB,
    CACHE_MULTIPLE = 4,
    INPUTS = 1024,
    OUTPUTS = 3072,
    LANES = 16,
};

/* Shares of the true figure. */
#define EXACT_WITHIN 0.05
#define NEAR_WITHIN 0.15
#define NEXT_TO_NOTHING 0.05

struct arrays {
    struct mtp_array from, to, weights;
    volatile float result;
};

static void read_pass(void *arrays)
{
    mtp_read_pass(&((struct arrays *)arrays)->from);
}

static void write_pass(void *arrays)
{
    mtp_write_pass(&((struct arrays *)arrays)->to);
}

static void copy_pass(void *user)
{
    struct arrays *arrays = user;
    memcpy(arrays->to.words, arrays->from.words, arrays->from.bytes);
}

/* Separate sums for each event group let the compiler use vectors without reordering additions. */
static void matvec_pass(void *user)
{
    struct arrays *arrays = user;
    const float *weights = (const float *)arrays->weights.words;
    float input[INPUTS];
    for (size_t i = 0; i < INPUTS; i++)
        input[i] = (float)i;
    for (size_t row = 0; row < OUTPUTS; row++, weights += INPUTS) {
        float sums[LANES] = {0};
        float sum = 0;
        for (size_t i = 0; i < INPUTS; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                sums[lane] += weights[i + lane] * input[i + lane];
        for (size_t lane = 0; lane < LANES; lane++)
            sum += sums[lane];
        arrays->result = sum;
    }
}

static const struct {
    const char *name;
    void (*pass)(void *arrays);
    void (*before)(void *arrays); /* pushes the pass's own data out of the caches */
} workloads[WORKLOADS] = {
    [WORKLOAD_READ] = {"read", read_pass, read_pass},
    [WORKLOAD_WRITE] = {"write", write_pass, write_pass},
    [WORKLOAD_COPY] = {"copy", copy_pass, write_pass},
    [WORKLOAD_MATVEC] = {"matvec", matvec_pass, read_pass},
};

static bool make_arrays(struct arrays *arrays, int cpu)
{
    uint64_t wanted = CACHE_MULTIPLE * mtp_cache_bytes(cpu, 1, UINT_MAX) / MIB * MIB;
    size_t bytes = (size_t)MTP_MIN(MTP_MAX(wanted, LEAST_BYTES), MOST_BYTES);
    if (!mtp_array_map(&arrays->from, bytes) || !mtp_array_map(&arrays->to, bytes) ||
        !mtp_array_map(&arrays->weights, sizeof(float) * INPUTS * OUTPUTS))
        return false;
    for (size_t i = 0; i < (size_t)INPUTS * OUTPUTS; i++)
        ((float *)arrays->weights.words)[i] = 1.0F / INPUTS;
    mtp_write_pass(&arrays->from);
    return true;
}

/* One event a pass, so that one free counter is enough. Negative if it got none. */
static double count(const struct mtp_traffic_event *event, enum workload workload, int cpu,
                    struct arrays *arrays, uint64_t *duration_ns)
{
    struct mtp_pass_counts pass;
    workloads[workload].before(arrays);
    if (!mtp_count_pass(&event->perf, 1, cpu, workloads[workload].pass, arrays, &pass))
        return -1;
    *duration_ns = pass.duration_ns;
    return pass.counts[0];
}

static bool is_near(double share, double within)
{
    return share > 1 - within && share < 1 + within;
}

/* A core that nobody has described has the two events if each sees its own pass alike. */
static bool has_split_events(int cpu, bool user_only, struct arrays *arrays)
{
    struct mtp_traffic_event events[2];
    uint64_t duration_ns;
    mtp_main_events(NULL, MTP_EVENTS_SPLIT, user_only, events);
    double reads = count(&events[0], WORKLOAD_READ, cpu, arrays, &duration_ns);
    return reads * MTP_MOST_WIDTH >= (double)arrays->from.bytes &&
           is_near(count(&events[1], WORKLOAD_WRITE, cpu, arrays, &duration_ns) / reads, NEAR_WITHIN);
}

static void run_workloads(struct core_run *check, const struct mtp_core *core, int cpu, bool user_only,
                          struct arrays *arrays, void (*progress)(const char *workload))
{
    struct mtp_traffic_event events[2];
    size_t event_count = mtp_main_events(core, check->events, user_only, events);
    for (int workload = 0; workload < WORKLOADS && !check->failure; workload++) {
        struct workload_result *result = &check->results[workload];
        size_t bytes = workload == WORKLOAD_MATVEC ? arrays->weights.bytes : arrays->from.bytes;
        bool writes = workload == WORKLOAD_WRITE || workload == WORKLOAD_COPY;
        *result = (struct workload_result){
            workloads[workload].name, {workload == WORKLOAD_WRITE ? 0 : bytes, writes ? bytes : 0}, {-1, -1}};
        progress(result->name);
        for (size_t i = 0; i < event_count; i++) {
            result->counts[i] = count(&events[i], (enum workload)workload, cpu, arrays, &result->duration_ns);
            if (result->counts[i] < 0)
                check->failure = "no counter was free";
        }
        if (workload == WORKLOAD_READ && result->counts[0] == 0)
            check->failure = "its counter opens and never moves";
    }
}

static double settle_width(double measured)
{
    if (measured < MTP_LEAST_WIDTH || measured > MTP_MOST_WIDTH)
        return 0;
    if (mtp_usual_width(measured))
        return mtp_usual_width(measured);
    double whole = (double)(uint64_t)(measured + 0.5);
    return is_near(measured / whole, 0.005) ? whole : (double)(uint64_t)(measured * 1000 + 0.5) / 1000;
}

static enum mtp_refill_trust judge_refill(double share)
{
    if (share < 0)
        return MTP_REFILL_UNCHECKED;
    if (share < NEXT_TO_NOTHING)
        return MTP_REFILL_DEAD;
    return is_near(share, EXACT_WITHIN) ? MTP_REFILL_EXACT : share < 1 ? MTP_REFILL_LOW : MTP_REFILL_HIGH;
}

static enum mtp_write_trust judge_writes(const struct workload_result *read,
                                         const struct workload_result *write, double width)
{
    double share = write->counts[1] * width / (double)write->expected[1];
    bool evictions = read->counts[1] >= NEXT_TO_NOTHING * read->counts[0];
    if (write->counts[1] < 0)
        return MTP_WRITES_HIGH;
    if (share < 1 - (evictions ? NEAR_WITHIN : EXACT_WITHIN))
        return evictions ? MTP_WRITES_UNRELIABLE : MTP_WRITES_LOW;
    return !evictions && is_near(share, EXACT_WITHIN) ? MTP_WRITES_EXACT : MTP_WRITES_HIGH;
}

static void conclude(struct core_run *check)
{
    const struct workload_result *read = &check->results[WORKLOAD_READ];
    const struct workload_result *write = &check->results[WORKLOAD_WRITE];
    struct mtp_core_calibration *found = &check->found;
    double counts = check->events == MTP_EVENTS_COMBINED ? mtp_one_crossing(read->counts[0], write->counts[0])
                                                         : read->counts[0];
    check->measured_width = counts > 0 ? (double)read->expected[0] / counts : 0;
    found->events = check->events;
    found->width = settle_width(check->measured_width);
    found->refill_trust = judge_refill(check->refill_share);
    found->write_trust = judge_writes(read, write, found->width);
    if (found->width == 0)
        check->failure = "its counts bear no relation to the bytes that were moved";
}

void calibrate_core(struct core_run *check, const struct mtp_core *core, int cpu, bool user_only,
                    void (*progress)(const char *workload))
{
    struct arrays arrays = {0};
    struct mtp_traffic_event refill;
    uint64_t duration_ns;
    *check = (struct core_run){.events = core->events, .refill_share = -1};
    if (!make_arrays(&arrays, cpu))
        check->failure = "there is not enough memory";
    else if (core->events == MTP_EVENTS_UNDOCUMENTED)
        check->events = has_split_events(cpu, user_only, &arrays) ? MTP_EVENTS_SPLIT : MTP_EVENTS_COMBINED;
    run_workloads(check, core, cpu, user_only, &arrays, progress);
    if (!check->failure && mtp_refill_event(core, user_only, &refill))
        check->refill_share = count(&refill, WORKLOAD_READ, cpu, &arrays, &duration_ns) * MTP_LINE_BYTES /
                              (double)arrays.from.bytes;
    check->found.mode = user_only ? MTP_MODE_USER : MTP_MODE_ALL;
    if (!check->failure)
        conclude(check);
    mtp_array_unmap(&arrays.from);
    mtp_array_unmap(&arrays.to);
    mtp_array_unmap(&arrays.weights);
}
