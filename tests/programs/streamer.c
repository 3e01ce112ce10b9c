/* Really reads, writes and copies BYTES on one CPU, and prints what a raw event counted for each pass:
 * streamer CPU EVENT BYTES */
#include "os/perf.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *filled_array(size_t size, int value)
{
    char *array = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (array == MAP_FAILED)
        exit(1);
    return memset(array, value, size);
}

static unsigned long long counted_since_last(int counter)
{
    static uint64_t last;
    uint64_t before = last;
    if (read(counter, &last, sizeof last) != sizeof last)
        exit(1);
    return last - before;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int cpu = (int)strtol(argv[1], NULL, 0);
    struct perf_event_attr attr = {.type = PERF_TYPE_RAW, .config = strtoull(argv[2], NULL, 0)};
    size_t size = strtoul(argv[3], NULL, 0);
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)cpu, &cpus);
    int counter = mtp_perf_open(&attr, 0, cpu, -1);
    if (counter < 0 || sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        return 1;
    char *source = filled_array(size, 1), *target = filled_array(size, 2);

    counted_since_last(counter);
    if (memchr(source, 0, size))
        return 1;
    unsigned long long reading = counted_since_last(counter);
    memset(target, 3, size);
    unsigned long long writing = counted_since_last(counter);
    memcpy(target, source, size);
    unsigned long long copying = counted_since_last(counter);
    printf("%llu %llu %llu %llu\n", reading, writing, copying, counted_since_last(counter));
    return 0;
}
