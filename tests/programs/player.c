/* A scripted workload for the simulator. Each argument is one step; tests/sim/README.md lists them. */
#include "play.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_THREADS 1024

struct script {
    char **first, **end;
};

struct threads {
    size_t count;
    pthread_t ids[MAX_THREADS];
    struct script scripts[MAX_THREADS];
};

static void run_script(struct script script);

static _Noreturn void fail(const char *problem, const char *step)
{
    fprintf(stderr, "player: %s: %s\n", problem, step);
    _exit(99);
}

/* What follows the step's verb, or NULL if it has another verb. */
static const char *after(const char *step, const char *verb)
{
    size_t length = strlen(verb);
    if (strncmp(step, verb, length) != 0 || (step[length] != ' ' && step[length] != '\0'))
        return NULL;
    return step + length + (step[length] == ' ');
}

static double field(const char *step, const char *name, double absent)
{
    const char *found = strstr(step, name);
    return found ? strtod(found + strlen(name), NULL) : absent;
}

static void play_step(const char *step)
{
    struct play_request traffic = {
        .read_bytes = (uint64_t)field(step, " read=", 0),
        .write_bytes = (uint64_t)field(step, " write=", 0),
        .duration_ns = (uint64_t)field(step, " ns=", 0),
        .cpu = (int32_t)field(step, " cpu=", PLAY_CURRENT_CPU),
        .kernel_mode = (uint16_t)field(step, " kernel=", 0),
        .engine = strstr(step, " engine=gpu")      ? PLAY_GPU
                  : strstr(step, " engine=npu")    ? PLAY_NPU
                  : strstr(step, " engine=device") ? PLAY_DEVICE
                                                   : PLAY_CPU,
    };
    play(&traffic);
}

static void sleep_ms(double ms)
{
    long long ns = (long long)(ms * 1e6);
    struct timespec left = {.tv_sec = (time_t)(ns / 1000000000), .tv_nsec = (long)(ns % 1000000000)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

static void pin(const char *cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(strtoul(cpu, NULL, 10), &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        fail("cannot pin to CPU", cpu);
}

static void fault_pages(const char *count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)strtod(count, NULL) * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fail("cannot map pages", count);
    for (size_t offset = 0; offset < size; offset += page)
        ((volatile char *)memory)[offset] = 1;
    munmap(memory, size);
}

static void wait_for_line(void)
{
    char byte = 0;
    while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
        continue;
}

static void wait_for_file(const char *path)
{
    while (access(path, F_OK) != 0)
        sleep_ms(2);
}

static void simple_step(const char *step)
{
    if (after(step, "play"))
        play_step(step);
    else if (after(step, "sleep"))
        sleep_ms(strtod(after(step, "sleep"), NULL));
    else if (after(step, "pin"))
        pin(after(step, "pin"));
    else if (after(step, "fault"))
        fault_pages(after(step, "fault"));
    else if (after(step, "print"))
        dprintf(STDOUT_FILENO, "%s\n", after(step, "print"));
    else if (after(step, "warn"))
        dprintf(STDERR_FILENO, "%s\n", after(step, "warn"));
    else if (after(step, "stdin"))
        wait_for_line();
    else if (after(step, "await"))
        wait_for_file(after(step, "await"));
    else if (after(step, "exit"))
        _exit((int)strtol(after(step, "exit"), NULL, 10));
    else if (after(step, "kill"))
        raise((int)strtol(after(step, "kill"), NULL, 10));
    else
        fail("unknown step", step);
}

static bool opens_block(const char *step)
{
    return after(step, "thread") || after(step, "fork") || after(step, "repeat");
}

static struct script block_after(char **opening, char **limit)
{
    int depth = 1;
    for (char **step = opening + 1; step < limit; step++) {
        depth += opens_block(*step) - (after(*step, "end") != NULL);
        if (depth == 0)
            return (struct script){opening + 1, step};
    }
    fail("no end for", *opening);
}

static void *thread_main(void *script)
{
    run_script(*(struct script *)script);
    return NULL;
}

static void start_thread(struct threads *threads, struct script block)
{
    size_t slot = threads->count++;
    if (slot == MAX_THREADS)
        fail("too many", "thread");
    threads->scripts[slot] = block;
    if (pthread_create(&threads->ids[slot], NULL, thread_main, &threads->scripts[slot]) != 0)
        fail("cannot start", "thread");
}

static void start_child(struct script block)
{
    pid_t child = fork();
    if (child < 0)
        fail("cannot start", "fork");
    if (child == 0) {
        run_script(block);
        _exit(0);
    }
}

static void join(struct threads *threads)
{
    while (threads->count > 0)
        pthread_join(threads->ids[--threads->count], NULL);
    while (waitpid(-1, NULL, __WNOTHREAD) > 0)
        continue;
}

static void run_steps(struct script script, struct threads *threads)
{
    for (char **step = script.first; step < script.end; step++) {
        if (after(*step, "join")) {
            join(threads);
        } else if (opens_block(*step)) {
            struct script block = block_after(step, script.end);
            if (after(*step, "thread"))
                start_thread(threads, block);
            else if (after(*step, "fork"))
                start_child(block);
            else
                for (long left = strtol(after(*step, "repeat"), NULL, 10); left > 0; left--)
                    run_steps(block, threads);
            step = block.end;
        } else {
            simple_step(*step);
        }
    }
}

static void run_script(struct script script)
{
    struct threads threads = {.count = 0};
    run_steps(script, &threads);
    join(&threads);
}

int main(int argc, char **argv)
{
    run_script((struct script){argv + 1, argv + argc});
    return 0;
}
