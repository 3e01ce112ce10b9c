/* Plays core events through the guest's /dev/core_events, one argument at a time:
 *   cpu=N         move to CPU N
 *   0xEVENT=N     make the event happen N times
 *   steady=MS     for MS milliseconds, play events 0x60 to 0x6f at one rate; print how many of each
 *   fork          do the rest in a child, and wait for it
 *   begin=NAME, end=NAME   mark a region, if built with -DMARKED */
#define _GNU_SOURCE 1
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef MARKED
#include <memtraffic.h>
#endif

static int device;

static void play(long event, long times)
{
    if (dprintf(device, "%lx %ld", event, times) < 0)
        err(1, "/dev/core_events");
}

static void move_to(long cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set))
        err(1, "CPU %ld", cpu);
}

static long now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* One of each event a microsecond, however slowly the guest runs. */
static void play_steadily(long milliseconds)
{
    long start = now_us(), played = 0;

    while (played < milliseconds * 1000) {
        long due = now_us() - start - played;

        for (long event = 0x60; event <= 0x6f; event++)
            play(event, due);
        played += due;
    }
    printf("%ld\n", played);
}

static void continue_in_child(void)
{
    int status;
    pid_t child = fork();

    if (child == 0)
        return;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(1, "fork");
    exit(status != 0);
}

static void step(char *word)
{
    const char *name = strsep(&word, "=");
    long number = word ? strtol(word, NULL, 10) : 0;

    if (strcmp(name, "cpu") == 0)
        move_to(number);
    else if (strncmp(name, "0x", 2) == 0)
        play(strtol(name, NULL, 16), number);
    else if (strcmp(name, "steady") == 0)
        play_steadily(number);
    else if (strcmp(name, "fork") == 0)
        continue_in_child();
#ifdef MARKED
    else if (strcmp(name, "begin") == 0)
        mtp_region_begin(word);
    else if (strcmp(name, "end") == 0)
        mtp_region_end(word);
#endif
    else
        errx(2, "unknown step %s", name);
}

int main(int argc, char **argv)
{
    device = open("/dev/core_events", O_WRONLY | O_CLOEXEC);
    if (device < 0)
        err(1, "/dev/core_events");
    for (int i = 1; i < argc; i++)
        step(argv[i]);
    return 0;
}
