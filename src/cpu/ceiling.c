/* Each thread reads a slice of its own, round and round. Time is cut into windows that all threads share, and
 * the best window counts: so slow cores hold up no fast one, and a disturbance spoils only the windows that
 * it falls in. */
#include "cpu/ceiling.h"

#include "cpu/trial.h"
#include "os/clock.h"
#include "os/thread.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    CHUNK_BYTES = MIB / 4,
    LEAST_SLICE_BYTES = 64 * MIB, /* well past a phone's system cache, whose size the kernel does not show */
    CACHE_MULTIPLE = 8,
    MEMORY_PARTS = 4,
    ALL_CORE_ROUNDS = 4,
    ONE_CORE_ROUNDS = 2,
};

#define WINDOW_NS (30 * MTP_MILLISECOND)
#define QUIET_CPU_NS (WINDOW_NS * 9 / 10)
#define MOST_BYTES (sizeof(void *) < 8 ? UINT64_C(1) << 30 : UINT64_C(8) << 30)

/* Kernels */

typedef uint64_t vector __attribute__((vector_size(16)));

static inline void read_streams(const char *chunk, size_t streams, size_t step)
{
    size_t length = CHUNK_BYTES / streams;
    for (const char *line = chunk; line < chunk + length; line += MTP_LINE_BYTES) {
#pragma GCC unroll 4
        for (size_t stream = 0; stream < streams; stream++) {
#pragma GCC unroll 4
            for (size_t offset = 0; offset < MTP_LINE_BYTES; offset += step) {
                vector loaded = *(const volatile vector *)(line + stream * length + offset);
                (void)loaded;
            }
        }
    }
}

static void read_one_stream(const char *chunk)
{
    read_streams(chunk, 1, sizeof(vector));
}

static void read_two_streams(const char *chunk)
{
    read_streams(chunk, 2, sizeof(vector));
}

/* One load brings in a whole line, so these move as much as the widest vectors would. */
static void read_by_lines(const char *chunk)
{
    read_streams(chunk, 1, MTP_LINE_BYTES);
}

static void read_four_streams_by_lines(const char *chunk)
{
    read_streams(chunk, 4, MTP_LINE_BYTES);
}

/* Prefetchers differ in what suits them, so the windows take these in turn. */
static void (*const kernels[])(const char *chunk) = {read_one_stream, read_two_streams, read_by_lines,
                                                     read_four_streams_by_lines};

#define MOST_WINDOWS (ALL_CORE_ROUNDS * MTP_COUNT(kernels))

struct window {
    uint64_t bytes;
    uint64_t cpu_ns; /* that its thread had; of several threads, the least */
};

static void read_windows(const struct mtp_array *array, uint64_t start_ns, struct window *windows,
                         size_t count)
{
    uint64_t cpu_ns = mtp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t index = 0;
    for (size_t at = 0; index < count; at = (at + CHUNK_BYTES) % array->bytes) {
        kernels[index % MTP_COUNT(kernels)]((const char *)array->words + at);
        uint64_t next = mtp_rise(start_ns, mtp_clock_ns(CLOCK_MONOTONIC)) / WINDOW_NS;
        windows[index].bytes += CHUNK_BYTES;
        if (next != index) {
            windows[index].cpu_ns = mtp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
            cpu_ns += windows[index].cpu_ns;
            index = next;
        }
    }
}

static const struct window *best_of(const struct window windows[MOST_WINDOWS])
{
    const struct window *best = windows;
    for (const struct window *window = windows; window < windows + MOST_WINDOWS; window++)
        best = window->bytes > best->bytes ? window : best;
    return best;
}

static uint64_t rate_of(const struct window *window)
{
    return mtp_scale(window->bytes, MTP_SECOND, WINDOW_NS);
}

/* All cores */

struct start {
    atomic_size_t ready;
    _Atomic bool given;
    uint64_t time_ns;
};

struct reader {
    pthread_t thread;
    int cpu;
    struct mtp_array slice;
    struct start *start;
    struct window windows[MOST_WINDOWS];
};

static void *read_slice(void *user)
{
    struct reader *reader = user;
    mtp_thread_pin(reader->cpu);
    mtp_write_pass(&reader->slice); /* here, so that its pages are near this CPU */
    reader->start->ready++;
    while (!reader->start->given)
        mtp_sleep_ns(MTP_MILLISECOND);
    read_windows(&reader->slice, reader->start->time_ns, reader->windows, MOST_WINDOWS);
    return NULL;
}

static int read_on_all_cores(const struct mtp_array *array, struct mtp_ceiling_run *run,
                             struct mtp_error *err)
{
    size_t count = mtp_cpuset_count(&run->ceiling.cpus);
    struct reader *readers = calloc(count, sizeof *readers);
    struct start start = {0};
    size_t slice_bytes = array->bytes / count;
    size_t started = 0;
    int rc = 0;
    if (!readers)
        return mtp_fail_memory(err);
    MTP_EACH_CPU (cpu, &run->ceiling.cpus) {
        struct reader *reader = &readers[started];
        *reader = (struct reader){
            .cpu = cpu, {array->words + started * slice_bytes / sizeof *array->words, slice_bytes}, &start};
        if ((rc = mtp_thread_start(&reader->thread, read_slice, reader)) != 0)
            break;
        started++;
    }
    while (start.ready < started)
        mtp_sleep_ns(MTP_MILLISECOND);
    start.time_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    start.given = true;
    for (const struct reader *reader = readers; reader < readers + started; reader++) {
        pthread_join(reader->thread, NULL);
        for (size_t i = 0; reader > readers && i < MOST_WINDOWS; i++) {
            readers->windows[i].bytes += reader->windows[i].bytes;
            readers->windows[i].cpu_ns = MTP_MIN(readers->windows[i].cpu_ns, reader->windows[i].cpu_ns);
        }
    }
    const struct window *best = best_of(readers->windows);
    run->ceiling.bytes_per_s = rate_of(best);
    run->ceiling.disturbed = best->cpu_ns < QUIET_CPU_NS;
    free(readers);
    return rc ? mtp_fail_errno(err, rc, "cannot start a thread for each CPU") : 0;
}

/* One core */

struct alone {
    const struct mtp_array *array;
    struct mtp_ceiling_run *run;
};

static void read_on_one_core(size_t cluster, int cpu, void *user)
{
    const struct alone *alone = user;
    struct mtp_ceiling *ceiling = &alone->run->ceiling;
    struct window windows[MOST_WINDOWS] = {0};
    (void)cpu;
    read_windows(alone->array, mtp_clock_ns(CLOCK_MONOTONIC), windows, ONE_CORE_ROUNDS * MTP_COUNT(kernels));
    uint64_t rate = alone->run->cluster_bytes_per_s[cluster] = rate_of(best_of(windows));
    ceiling->one_core_bytes_per_s = MTP_MAX(ceiling->one_core_bytes_per_s, rate);
    ceiling->bytes_per_s = MTP_MAX(ceiling->bytes_per_s, rate);
}

/* Takes from the set those that this process may not run on. */
static void *keep_usable(void *user)
{
    struct mtp_cpuset *cpus = user;
    MTP_EACH_CPU (cpu, cpus)
        if (mtp_thread_pin(cpu))
            mtp_cpuset_remove(cpus, cpu);
    return NULL;
}

static size_t array_bytes(const struct mtp_cpuset *cpus)
{
    uint64_t count = mtp_cpuset_count(cpus);
    uint64_t slice = LEAST_SLICE_BYTES;
    MTP_EACH_CPU (cpu, cpus)
        slice = MTP_MAX(slice, CACHE_MULTIPLE * mtp_cache_bytes(cpu, 1, UINT_MAX));
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    slice = MTP_MIN(slice, MTP_MIN(memory / MEMORY_PARTS, MOST_BYTES) / count);
    return (size_t)(MTP_MAX(slice / MIB, 1) * MIB * count);
}

int mtp_ceiling_measure(const struct mtp_topology *topology, struct mtp_ceiling_run *run,
                        struct mtp_error *err)
{
    struct mtp_array array;
    pthread_t thread;
    *run = (struct mtp_ceiling_run){.ceiling.cpus = topology->present};
    int rc = mtp_thread_start(&thread, keep_usable, &run->ceiling.cpus);
    if (rc)
        return mtp_fail_errno(err, rc, "cannot start a thread");
    pthread_join(thread, NULL);
    if (mtp_cpuset_count(&run->ceiling.cpus) == 0)
        return mtp_fail(err, MTP_E_DENIED, "this process may not choose its CPUs");
    run->array_bytes = array_bytes(&run->ceiling.cpus);
    if (!mtp_array_map(&array, (size_t)run->array_bytes))
        return mtp_fail_memory(err);
    rc = read_on_all_cores(&array, run, err);
    if (rc == 0)
        mtp_run_trials(topology, ~0U, read_on_one_core, &(struct alone){&array, run});
    mtp_array_unmap(&array);
    if (rc == 0 && run->ceiling.one_core_bytes_per_s == 0)
        return mtp_fail(err, MTP_E_IO, "no thread got to run on a single core");
    return rc;
}
