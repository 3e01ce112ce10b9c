/* Runs a command and prints its wall time, CPU time and peak memory. A child of Python would inherit Python's
 * peak. */
#include "os/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    uint64_t start_ns = mtp_now_ns();
    pid_t pid = argc > 1 ? fork() : -1;
    if (pid == 0) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (pid < 0 || wait4(pid, &status, 0, &usage) < 0)
        return 1;
    double cpu_s = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                   (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    printf("wall_ns=%" PRIu64 " cpu_ns=%.0f peak_kb=%ld\n", mtp_now_ns() - start_ns, cpu_s * 1e9,
           usage.ru_maxrss);
    return status != 0;
}
