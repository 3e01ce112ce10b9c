#include "os/perf.h"

#include "os/file.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int mtp_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
    attr->size = sizeof *attr;
    for (;;) {
        int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0)
            return fd;
        int errnum = errno;
        if (errnum != EINTR && !(errnum == EMFILE && mtp_raise_fd_limit()))
            return -errnum;
    }
}
