/* The nanoseconds of a region at the empty function `hooked`, a line for each round:
 *   hot    in a loop, taking turns with a region made by markers
 *   cold   between sweeps of memory, as between tokens
 *   bare   without memtraffic: two stops under a tracer that does nothing else */
#include "memtraffic.h"
#include "os/clock.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 41,
    CALLS = 500,
    SWEPT_BYTES = 64 << 20,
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

static double time_of(void (*volatile region)(void), int calls)
{
    uint64_t start_ns = mtp_now_ns();
    for (int call = 0; call < calls; call++)
        region();
    return (double)(mtp_now_ns() - start_ns) / calls;
}

static pid_t trapping_child;

static void start_trapping_child(void)
{
    if ((trapping_child = fork()) < 0)
        abort();
    if (trapping_child) {
        waitpid(trapping_child, NULL, 0);
        return;
    }
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    for (;;) {
#ifdef __x86_64__
        __asm__ volatile("int3");
#else
        __builtin_trap();
#endif
    }
}

static void stop_twice(void)
{
    for (int stop = 0; stop < 2; stop++)
        if (ptrace(PTRACE_CONT, trapping_child, NULL, NULL) || waitpid(trapping_child, NULL, 0) < 0)
            abort();
}

int main(int argc, char **argv)
{
    static char memory[SWEPT_BYTES];
    const char *how = argc > 1 ? argv[1] : "hot";
    if (!strcmp(how, "bare"))
        start_trapping_child();
    for (int round = 0; round < ROUNDS; round++) {
        if (trapping_child) {
            printf("%f\n", time_of(stop_twice, CALLS));
        } else if (!strcmp(how, "cold")) {
            memset(memory, round, sizeof memory);
            __asm__ volatile("" : : "r"(memory) : "memory");
            printf("%f\n", time_of(hooked, 1));
        } else {
            printf("%f %f\n", time_of(hooked, CALLS), time_of(marked, CALLS));
        }
    }
    return trapping_child && kill(trapping_child, SIGKILL);
}
