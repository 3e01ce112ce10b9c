/* Reads two large arrays 9 to 1 with one function, so that only the data address tells them apart.
 *
 *   nine_to_one ROUNDS [heap | mmap | global | FILE]     where the hot array is
 *
 * With 0 rounds it says "ready", and then goes on until it is killed. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    BYTES = 32 << 20,
    WORDS = BYTES / sizeof(uint64_t),
    SLICE = WORDS / 16,
};

static uint64_t hot_global[WORDS];

__attribute__((noinline)) static uint64_t *make_hot(const char *where)
{
    void *hot = hot_global;
    if (!strcmp(where, "heap"))
        hot = malloc(BYTES); /* hot */
    else if (!strcmp(where, "mmap"))
        hot = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    else if (strcmp(where, "global") != 0)
        hot = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE, open(where, O_RDONLY), 0);
    if (!hot || hot == MAP_FAILED)
        exit(1);
    return memset(hot, 1, BYTES);
}

__attribute__((noinline)) static uint64_t *make_cold(void)
{
    void *cold = malloc(BYTES); /* cold */
    if (!cold)
        exit(1);
    return memset(cold, 1, BYTES);
}

/* The chain of multiplications sets the pace, so that a slice takes as long whichever cache holds it. */
__attribute__((noinline)) static uint64_t add_up(const volatile uint64_t *words, uint64_t sum)
{
    for (size_t i = 0; i < SLICE; i++)
        sum = sum * 0x9e3779b97f4a7c15U + words[i]; /* read */
    return sum;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    uint64_t *hot = make_hot(argc > 2 ? argv[2] : "heap");
    uint64_t *cold = make_cold();
    if (rounds == 0 && (puts("ready") < 0 || fflush(stdout)))
        exit(1);
    uint64_t sum = 0;
    for (long round = 0; round < rounds || rounds == 0; round++) {
        for (long turn = 9 * round; turn < 9 * round + 9; turn++)
            sum = add_up(hot + turn % 16 * SLICE, sum);
        sum = add_up(cold + round % 16 * SLICE, sum);
    }
    exit(sum == 1);
}
