/* loops THREADS BYTES: three regions, whose instances each read BYTES once, shared among the threads.
 * `one_row` adds them up in order, `four_rows` reads four parts side by side, as a tuned matrix product does,
 * and `compute` works on each word for long. */
#include "memtraffic.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_THREADS = 1024,
    LANES = 8,
    STREAM_PASSES = 40,
    COMPUTE_PASSES = 2,
    STEPS_PER_WORD = 16,
};

static pthread_barrier_t barrier;
static size_t words_per_thread;

static inline uint64_t add_up(const uint64_t *words, size_t rows)
{
    uint64_t sums[LANES] = {0};
    size_t length = words_per_thread / rows;
    for (size_t i = 0; i + LANES <= length; i += LANES) {
#pragma GCC unroll 4
        for (size_t row = 0; row < rows; row++) {
#pragma GCC unroll 8
            for (size_t lane = 0; lane < LANES; lane++)
                sums[lane] += words[row * length + i + lane];
        }
    }
    for (size_t lane = 1; lane < LANES; lane++)
        sums[0] += sums[lane];
    return sums[0];
}

static uint64_t one_row(const uint64_t *words)
{
    return add_up(words, 1);
}

static uint64_t four_rows(const uint64_t *words)
{
    return add_up(words, 4);
}

static uint64_t compute(const uint64_t *words)
{
    uint64_t state = 1;
    for (size_t i = 0; i < words_per_thread; i++)
        for (int step = 0; step < STEPS_PER_WORD; step++)
            state = state * state + words[i];
    return state;
}

static void run_passes(const char *region, int passes, uint64_t (*loop)(const uint64_t *), uint64_t *words)
{
    for (int pass = 0; pass < passes; pass++) {
        pthread_barrier_wait(&barrier);
        if (region)
            mtp_region_begin(region);
        pthread_barrier_wait(&barrier);
        words[0] = loop(words);
        pthread_barrier_wait(&barrier);
        if (region)
            mtp_region_end(region);
    }
}

static void *work(void *marks)
{
    uint64_t *words = malloc(words_per_thread * sizeof *words);
    if (!words)
        abort();
    memset(words, 1, words_per_thread * sizeof *words);
    run_passes(marks ? "one_row" : NULL, STREAM_PASSES, one_row, words);
    run_passes(marks ? "four_rows" : NULL, STREAM_PASSES, four_rows, words);
    run_passes(marks ? "compute" : NULL, COMPUTE_PASSES, compute, words);
    free(words);
    return NULL;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MOST_THREADS];
    size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    if (count == 0 || count > MOST_THREADS) {
        fputs("usage: loops THREADS BYTES\n", stderr);
        return 2;
    }
    words_per_thread = strtoull(argv[2], NULL, 10) / count / sizeof(uint64_t);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (size_t i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(&barrier);
    for (size_t i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
