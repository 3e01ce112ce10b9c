/* Times a region made by markers, and an empty function for `--region hooked`, taking turns. */
#include "memtraffic.h"
#include "os/clock.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ROUNDS = 41,
    CALLS = 500,
};

__attribute__((noinline)) static void hooked(void)
{
    __asm__ volatile("");
}

static void marked(void)
{
    if (mtp_region_begin("marked") || mtp_region_end("marked"))
        abort();
}

static double time_of(void (*volatile region)(void))
{
    uint64_t start_ns = mtp_now_ns();
    for (int call = 0; call < CALLS; call++)
        region();
    return (double)(mtp_now_ns() - start_ns) / CALLS;
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++)
        printf("%f %f\n", time_of(hooked), time_of(marked));
    return 0;
}
