/* Streams arrays of known size, for the cache model: kernels BYTES STEP...
 *
 *   read, write, copy, triad    one pass, in a function of that name + _pass
 *   begin NAME, end NAME        a region
 *   fork, vfork, spawn, clone   a child that ends at once, or after the following steps for `fork`
 *   worker, ask                 a child that stays; it reads once, while this process waits
 *   exec                        goes on with the following steps in a new image
 *   hang                        prints the process id, and waits for a line
 *   threads N                   N threads that are all alive at once
 *   deep                        recurses until BYTES of stack are in use
 *   altstack                    a thread handles a signal on a stack that lies above its own
 *   illegal                     an instruction that Valgrind does not know */
#include "memtraffic.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* One access for each line is all that a cache sees of a stream, and much quicker to simulate. */
#define EACH_LINE(i) for (size_t i = 0; (i) < size; (i) += 64)
#define PASS(name) __attribute__((noinline)) static void name##_pass(void)

static size_t size;
static volatile char *a, *b, *c;
static char sum;

PASS(read)
{
    char total = 0;
    EACH_LINE(i) total = (char)(total + a[i]);
    sum = total;
}

PASS(write)
{
    EACH_LINE(i) a[i] = 1;
}

PASS(copy)
{
    EACH_LINE(i) a[i] = b[i];
}

PASS(triad)
{
    EACH_LINE(i) a[i] = (char)(b[i] + 3 * c[i]);
}

static void illegal_instruction(void)
{
#if defined(__x86_64__)
    __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); /* AVX-512's vpxord */
#elif defined(__aarch64__)
    __asm__ volatile(".inst 0x2518e3e0"); /* SVE's ptrue */
#endif
}

static void start_child(const char *how)
{
    pid_t pid = -1;
    if (!strcmp(how, "spawn"))
        posix_spawnp(&pid, "true", NULL, NULL, (char *[]){"true", NULL}, environ);
    else if (!strcmp(how, "clone"))
        pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    else if (!strcmp(how, "vfork"))
        pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0)
        _exit(0);
    if (wait(NULL) < 0)
        exit(2);
}

static int to_worker[2], from_worker[2];

static void start_worker(void)
{
    if (pipe(to_worker) || pipe(from_worker))
        exit(2);
    char letter = 0;
    if (fork() == 0) {
        close(to_worker[1]);
        while (write(from_worker[1], &letter, 1) == 1 && read(to_worker[0], &letter, 1) == 1)
            read_pass();
        _exit(0);
    }
    if (read(from_worker[0], &letter, 1) != 1)
        exit(2);
}

static void ask_worker(void)
{
    char letter = 0;
    if (write(to_worker[1], &letter, 1) != 1 || read(from_worker[0], &letter, 1) != 1)
        exit(2);
}

static void *meet(void *barrier)
{
    pthread_barrier_wait(barrier);
    return NULL;
}

static void start_threads(unsigned count)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, count + 1);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (pthread_t thread; count > 0; count--)
        if (pthread_create(&thread, &small, meet, &barrier))
            exit(2);
    meet(&barrier);
}

__attribute__((noinline)) static char descend(size_t bytes) // NOLINT(misc-no-recursion)
{
    volatile char frame[4096] = {0};
    return (char)(bytes > sizeof frame ? descend(bytes - sizeof frame) + frame[0] : 0);
}

static void on_signal(int number)
{
    sum = (char)(number + getpid());
}

static void *take_signal(void *stack)
{
    sigaltstack(stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return NULL;
}

static void signal_on_high_stack(void)
{
    char stack[1 << 16];
    pthread_t thread;
    pthread_create(&thread, NULL, take_signal, &(stack_t){.ss_sp = stack, .ss_size = sizeof stack});
    pthread_join(thread, NULL);
}

static bool run_pass(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } passes[] = {{"read", read_pass}, {"write", write_pass}, {"copy", copy_pass}, {"triad", triad_pass}};
    for (size_t i = 0; i < sizeof passes / sizeof *passes; i++) {
        if (!strcmp(name, passes[i].name)) {
            passes[i].run();
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    size = argc > 1 ? strtoul(argv[1], NULL, 0) : 0;
    a = mmap(NULL, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (a == MAP_FAILED)
        return 2;
    b = a + size;
    c = b + size;
    for (int i = 2; i < argc; i++) {
        const char *step = argv[i];
        if (!strcmp(step, "begin")) {
            mtp_region_begin(argv[++i]);
        } else if (!strcmp(step, "end")) {
            mtp_region_end(argv[++i]);
        } else if (!strcmp(step, "fork")) {
            if (fork() != 0)
                return wait(NULL) < 0;
        } else if (!strcmp(step, "exec")) {
            memcpy(argv + i - 1, (char *[]){argv[0], argv[1]}, 2 * sizeof *argv);
            return execv(argv[0], argv + i - 1);
        } else if (!strcmp(step, "hang")) {
            dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
            getchar();
        } else if (!strcmp(step, "threads")) {
            start_threads((unsigned)strtoul(argv[++i], NULL, 0));
        } else if (!strcmp(step, "worker")) {
            start_worker();
        } else if (!strcmp(step, "ask")) {
            ask_worker();
        } else if (!strcmp(step, "deep")) {
            sum = descend(size);
        } else if (!strcmp(step, "altstack")) {
            signal_on_high_stack();
        } else if (!strcmp(step, "illegal")) {
            illegal_instruction();
        } else if (!run_pass(step)) {
            start_child(step);
        }
    }
    return 0;
}
