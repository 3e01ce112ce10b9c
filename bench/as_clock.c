/* Preloaded where there is no PMU: turns hardware events into cpu-clock as they are opened, and touches no
 * read. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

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
