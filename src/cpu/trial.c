#include "cpu/trial.h"

#include "os/clock.h"
#include "os/mapping.h"
#include "os/thread.h"

/* A pass leaves a little in the caches, and page walks add a little. */
#define WIDTH_TOLERANCE 0.15

struct trials {
    const struct mtp_topology *topology;
    unsigned clusters;
    mtp_trial *trial;
    void *user;
};

/* The last CPU is tried first, because CPU 0 takes most interrupts. */
static int move_to(const struct mtp_cpuset *cpus)
{
    for (int cpu = MTP_MAX_CPUS - 1; cpu >= 0; cpu--)
        if (mtp_cpuset_has(cpus, cpu) && mtp_thread_pin(cpu) == 0)
            return cpu;
    return -1;
}

static void *run_trials(void *argument)
{
    const struct trials *trials = argument;
    for (size_t i = 0; i < trials->topology->cluster_count; i++) {
        int cpu = trials->clusters >> i & 1 ? move_to(&trials->topology->clusters[i].cpus) : -1;
        if (cpu >= 0)
            trials->trial(i, cpu, trials->user);
    }
    return NULL;
}

void mtp_run_trials(const struct mtp_topology *topology, unsigned clusters, mtp_trial *trial, void *user)
{
    struct trials trials = {topology, clusters, trial, user};
    pthread_t thread;
    if (clusters && mtp_thread_start(&thread, run_trials, &trials) == 0)
        pthread_join(thread, NULL);
}

bool mtp_counters_are_free(const struct mtp_cpu_event *event, size_t count, int cpu)
{
    struct mtp_cpu_event copies[MTP_MAX_GROUP_EVENTS];
    struct mtp_group group;
    struct mtp_perf_group reading;
    if (count > MTP_COUNT(copies))
        return false;
    for (size_t i = 0; i < count; i++)
        copies[i] = *event;
    if (mtp_group_open(&group, copies, count, 0, cpu, 0))
        return false;
    bool ran = !mtp_group_enable(&group) && !mtp_group_read(&group, &reading) && reading.running_ns > 0 &&
               reading.running_ns == reading.enabled_ns;
    mtp_group_close(&group);
    return ran;
}

bool mtp_array_map(struct mtp_array *array, size_t bytes)
{
    void *memory;
    *array = mtp_map_fresh(bytes, &memory) ? (struct mtp_array){0} : (struct mtp_array){memory, bytes};
    return array->words;
}

void mtp_array_unmap(struct mtp_array *array)
{
    mtp_unmap(array->words, array->bytes);
    *array = (struct mtp_array){0};
}

/* One load brings in a whole line. */
void mtp_read_pass(void *array)
{
    const volatile uint64_t *words = ((struct mtp_array *)array)->words;
    size_t count = ((struct mtp_array *)array)->bytes / sizeof *words;
    for (size_t i = 0; i < count; i += MTP_LINE_BYTES / sizeof *words)
        (void)words[i];
}

/* Not zeros, for which cores and kernels have short cuts. */
void mtp_write_pass(void *array)
{
    uint64_t *words = ((struct mtp_array *)array)->words;
    size_t count = ((struct mtp_array *)array)->bytes / sizeof *words;
    uint64_t value = mtp_now_ns() | 1;
    for (size_t i = 0; i < count; i++)
        words[i] = value;
}

bool mtp_count_pass(const struct mtp_cpu_event *events, size_t count, int cpu, void (*pass)(void *),
                    void *user, struct mtp_pass_counts *result)
{
    struct mtp_group group;
    struct mtp_perf_group before;
    struct mtp_perf_group after;
    *result = (struct mtp_pass_counts){0};
    if (mtp_group_open(&group, events, count, 0, cpu, 0))
        return false;
    bool counted = !mtp_group_enable(&group) && !mtp_group_read(&group, &before);
    if (counted) {
        uint64_t start_ns = mtp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        pass(user);
        result->duration_ns = mtp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
        counted = !mtp_group_read(&group, &after) && after.running_ns > before.running_ns;
    }
    result->scaled = counted && after.running_ns - before.running_ns < after.enabled_ns - before.enabled_ns;
    for (size_t i = 0; counted && i < count; i++)
        result->counts[i] =
            (double)mtp_scale(mtp_rise(before.values[i], after.values[i]),
                              after.enabled_ns - before.enabled_ns, after.running_ns - before.running_ns);
    mtp_group_close(&group);
    return counted;
}

unsigned mtp_usual_width(double bytes_per_count)
{
    for (unsigned width = 16; width <= MTP_LINE_BYTES; width *= 2)
        if (bytes_per_count > width * (1 - WIDTH_TOLERANCE) &&
            bytes_per_count < width * (1 + WIDTH_TOLERANCE))
            return width;
    return 0;
}
