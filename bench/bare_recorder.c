/* The least that a recorder can do: `bare_recorder sleep|ring MS COMMAND...` samples a clock on each CPU.
 * `sleep` wakes and reads; `ring` has the kernel write the counts to a ring buffer. It prints its ticks and
 * CPU time. */
#include "os/child.h"
#include "os/clock.h"
#include "os/cpuset.h"
#include "os/perf.h"
#include "os/ticker.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    RING_PAGES = 64
};
#define DRAIN_EVERY_NS (500 * MTP_MILLISECOND)

static volatile sig_atomic_t command_ended;

static void on_child(int number)
{
    command_ended = number;
}

static uint64_t drain(struct perf_event_mmap_page *ring)
{
    uint64_t samples = 0;
    for (uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE); ring->data_tail < head;) {
        const struct perf_event_header *record =
            (void *)((char *)ring + ring->data_offset + ring->data_tail % ring->data_size);
        samples += record->type == PERF_RECORD_SAMPLE;
        ring->data_tail += record->size;
    }
    return samples;
}

int main(int argc, char **argv)
{
    struct mtp_child child;
    if (argc < 4 || mtp_child_hold(&(struct mtp_child_plan){.argv = argv + 3}, &child))
        return 2;
    bool use_ring = !strcmp(argv[1], "ring");
    uint64_t period_ns = strtoull(argv[2], NULL, 10) * MTP_MILLISECOND;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .read_format = MTP_PERF_TIMES | PERF_FORMAT_GROUP,
                                   .inherit = 1,
                                   .exclude_kernel = geteuid() != 0,
                                   .sample_period = use_ring ? period_ns : 0,
                                   .sample_type =
                                       use_ring ? PERF_SAMPLE_READ | PERF_SAMPLE_TID | PERF_SAMPLE_TIME : 0};
    static int fds[MTP_MAX_CPUS];
    static void *rings[MTP_MAX_CPUS];
    int cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    for (int cpu = 0; cpu < cpus; cpu++) {
        fds[cpu] = mtp_perf_open(&attr, child.pid, cpu, -1);
        if (use_ring)
            rings[cpu] = mmap(NULL, (1 + RING_PAGES) * (size_t)getpagesize(), PROT_READ | PROT_WRITE,
                              MAP_SHARED, fds[cpu], 0);
        if (fds[cpu] < 0 || rings[cpu] == MAP_FAILED)
            return 1;
    }
    signal(SIGCHLD, on_child);
    mtp_child_release(&child);

    uint64_t ticks = 0;
    uint64_t step_ns = use_ring ? DRAIN_EVERY_NS : period_ns;
    for (uint64_t due_ns = mtp_now_ns() + step_ns; !command_ended;
         due_ns = mtp_next_tick(due_ns, step_ns, mtp_now_ns())) {
        mtp_sleep_ns(mtp_rise(mtp_now_ns(), due_ns));
        struct mtp_perf_group group;
        for (int cpu = 0; cpu < cpus; cpu++)
            ticks += use_ring ? drain(rings[cpu]) : mtp_perf_read_group(fds[cpu], 1, &group) == 0 && cpu == 0;
    }
    printf("ticks=%" PRIu64 " own_cpu_ns=%" PRIu64 "\n", ticks, mtp_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    return mtp_child_wait(&child, true);
}
