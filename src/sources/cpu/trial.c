#include "sources/cpu/trial.h"

#include "os/clock.h"
#include "os/file.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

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
    for (int cpu = MTP_MAX_CPUS - 1; cpu >= 0; cpu--) {
        unsigned long mask[MTP_MAX_CPUS / (8 * sizeof(long))] = {0};
        if (!mtp_cpuset_has(cpus, cpu))
            continue;
        /* Not CPU_SET: 32-bit bionic's holds only 32 CPUs. */
        mask[(size_t)cpu / (8 * sizeof(long))] = 1UL << (size_t)cpu % (8 * sizeof(long));
        if (sched_setaffinity(0, sizeof mask, (void *)mask) == 0)
            return cpu;
    }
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
    sigset_t all;
    sigset_t previous;
    pthread_t thread;
    if (clusters == 0)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(&thread, NULL, run_trials, &trials) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started)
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
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *array = memory == MAP_FAILED ? (struct mtp_array){0} : (struct mtp_array){memory, bytes};
    return array->words;
}

void mtp_array_unmap(struct mtp_array *array)
{
    if (array->words)
        munmap(array->words, array->bytes);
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
    for (size_t i = 0; counted && i < count; i++)
        result->counts[i] =
            (double)mtp_scale(mtp_rise(before.values[i], after.values[i]),
                              after.enabled_ns - before.enabled_ns, after.running_ns - before.running_ns);
    mtp_group_close(&group);
    return counted;
}

uint64_t mtp_cache_bytes(int cpu, unsigned least_level, unsigned most_level)
{
    uint64_t largest = 0;
    uint64_t level;
    for (int i = 0; !mtp_read_u64(&level, MTP_CPU_SYSFS "/cpu%d/cache/index%d/level", cpu, i); i++) {
        char size[32];
        char *unit;
        if (level < least_level || level > most_level ||
            mtp_read_text(size, sizeof size, MTP_CPU_SYSFS "/cpu%d/cache/index%d/size", cpu, i))
            continue;
        uint64_t kib = strtoull(size, &unit, 10);
        if (*unit == 'K' && kib <= UINT32_MAX)
            largest = MTP_MAX(largest, kib << 10);
    }
    return largest;
}

unsigned mtp_usual_width(double bytes_per_count)
{
    for (unsigned width = 16; width <= MTP_LINE_BYTES; width *= 2)
        if (bytes_per_count > width * (1 - WIDTH_TOLERANCE) &&
            bytes_per_count < width * (1 + WIDTH_TOLERANCE))
            return width;
    return 0;
}
