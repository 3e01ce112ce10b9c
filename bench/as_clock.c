/* Preloaded where there is no PMU: turns hardware events into cpu-clock as they are opened, and touches no
 * read. Any x86-64 processor passes for one whose events are known. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
__attribute__((visibility("default"))) int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    if (strcmp(path, "/proc/cpuinfo") != 0)
        return openat(AT_FDCWD, path, flags, mode);
    int fd = memfd_create("cpuinfo", MFD_CLOEXEC);
    dprintf(fd, "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 1\n");
    lseek(fd, 0, SEEK_SET);
    return fd;
}
#endif

__attribute__((visibility("default"))) long syscall(long number, ...)
{
    static long (*real)(long, ...);
    if (!real)
        real = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    struct perf_event_attr clock;
    if (number == SYS_perf_event_open && ((struct perf_event_attr *)words[0])->type != PERF_TYPE_SOFTWARE) {
        clock = *(struct perf_event_attr *)words[0];
        clock.type = PERF_TYPE_SOFTWARE;
        clock.config = PERF_COUNT_SW_CPU_CLOCK;
        clock.config1 = 0;
        words[0] = (long)&clock;
    }
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
