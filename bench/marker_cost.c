/* Times markers and sessions beside bare reads of the very same descriptors, taking turns with them.
 *
 * `regions` times a begin and an end, under `memtraffic stat` or alone, and `spaced` one mark after a pause.
 * `busy` does so with an Adreno, while a worker spins on every other core. `session` a start and a stop.
 * `load THREADS N` marks N regions on each of so many threads, untimed, and `bare-load` only reads as often.
 */
#include "core/session.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/kgsl_read.h"
#include "os/perf.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ROUNDS = 101,
    CALLS = 2000,
    MAX_THREADS = 1024,
    PAUSE_NS = 100 * 1000,
};

static struct mtp_session *session;
static int fds[MTP_MAX_CPUS];
static size_t fd_count;
static int kgsl = -1;

static inline void bare_read(void)
{
    struct mtp_perf_group group;
    for (size_t i = 0; i < fd_count; i++)
        if (syscall(SYS_read, fds[i], &group, sizeof group) <= 0)
            abort();
    struct mtp_kgsl_reading readings[4] = {0};
    if (kgsl >= 0 &&
        ioctl(kgsl, MTP_KGSL_COUNTER_READ, &(struct mtp_kgsl_read_list){readings, MTP_COUNT(readings)}))
        abort();
}

static void bare_reads(void)
{
    bare_read();
    bare_read();
}

static void region(void)
{
    if (mtp_region_begin("kernel") || mtp_region_end("kernel"))
        abort();
}

static void window(void)
{
    if (mtp_session_start(session) || mtp_session_stop(session))
        abort();
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Longer than a check of the descriptors lasts, as between any two tokens or frames. */
static uint64_t pause_between(void (*step)(void))
{
    for (uint64_t end_ns = mtp_now_ns() + PAUSE_NS; mtp_now_ns() < end_ns;) {
    }
    uint64_t start_ns = mtp_now_ns();
    step();
    return mtp_now_ns() - start_ns;
}

static void mark(void)
{
    if (mtp_mark("token"))
        abort();
}

static void compare_spaced(void)
{
    static double times[2][CALLS];
    for (int call = 0; call < CALLS; call++) {
        times[0][call] = (double)pause_between(mark);
        times[1][call] = (double)pause_between(bare_read);
    }
    for (int i = 0; i < 2; i++)
        qsort(times[i], CALLS, sizeof times[i][0], compare_times);
    printf("ours_ns=%f bare_ns=%f\n", times[0][CALLS / 2], times[1][CALLS / 2]);
}

static void compare(void (*ours)(void))
{
    void (*const contenders[])(void) = {ours, bare_reads};
    static double times[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 2; i++) {
            uint64_t start_ns = mtp_now_ns();
            for (int call = 0; call < CALLS; call++)
                contenders[i]();
            times[i][round] = (double)(mtp_now_ns() - start_ns) / CALLS;
        }
    }
    for (int i = 0; i < 2; i++)
        qsort(times[i], ROUNDS, sizeof times[i][0], compare_times);
    printf("ours_ns=%f bare_ns=%f groups=%zu\n", times[0][ROUNDS / 2], times[1][ROUNDS / 2], fd_count);
}

static int note_if_perf(const char *name, void *user)
{
    char path[64];
    char target[64] = "";
    snprintf(path, sizeof path, "%s/%s", (const char *)user, name);
    if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "perf_event"))
        fds[fd_count++] = (int)strtol(name, NULL, 10);
    return 0;
}

static void find_linked_groups(void)
{
    region();
    mtp_list_dir(note_if_perf, "/proc/self/fd", "/proc/self/fd");
}

static void *spin(void *unused)
{
    for (volatile bool forever = true; forever;) {
    }
    return unused;
}

static void occupy_other_cores(void)
{
    for (long others = sysconf(_SC_NPROCESSORS_ONLN) - 1; others > 0; others--)
        if (pthread_create(&(pthread_t){0}, NULL, spin, NULL))
            abort();
}

struct load {
    void (*step)(void);
    long steps;
    /* A group read fails while a thread starts or exits. */
    pthread_barrier_t all_there;
};

static void *carry_load(void *argument)
{
    struct load *load = argument;
    pthread_barrier_wait(&load->all_there);
    for (long i = 0; i < load->steps; i++)
        load->step();
    pthread_barrier_wait(&load->all_there);
    return NULL;
}

static void run_load(struct load load, long thread_count)
{
    static pthread_t threads[MAX_THREADS];
    pthread_barrier_init(&load.all_there, NULL, (unsigned)thread_count);
    for (long i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, carry_load, &load))
            abort();
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "regions")) {
        find_linked_groups();
        compare(region);
    } else if (argc == 2 && !strcmp(argv[1], "spaced")) {
        find_linked_groups();
        compare_spaced();
    } else if (argc == 2 && !strcmp(argv[1], "busy")) {
        find_linked_groups();
        kgsl = open("/dev/kgsl-3d0", O_RDWR);
        occupy_other_cores();
        compare(region);
    } else if (argc == 2 &&
               mtp_session_open(&(struct mtp_session_opts){sizeof(struct mtp_session_opts), "cpu"},
                                &session) == 0) {
        const struct mtp_source *cpu = mtp_session_source(session, 0);
        for (; fd_count < cpu->direct_count; fd_count++)
            fds[fd_count] = cpu->direct[fd_count].fd;
        compare(window);
    } else if (argc == 4) {
        find_linked_groups();
        struct load load = {.step = strcmp(argv[1], "load") ? bare_reads : region,
                            .steps = strtol(argv[3], NULL, 10)};
        run_load(load, MTP_MIN(strtol(argv[2], NULL, 10), MAX_THREADS));
    } else {
        return 2;
    }
    return 0;
}
