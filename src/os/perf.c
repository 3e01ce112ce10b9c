#include "os/perf.h"

#include "os/clock.h"
#include "os/file.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    QUICK_RETRIES = 4,
    PATIENT_RETRIES = 100,
};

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

static int read_exactly(int fd, void *buffer, size_t size)
{
    ssize_t length = mtp_read(fd, buffer, size);
    if (length < 0)
        return (int)length;
    return (size_t)length == size ? 0 : length == 0 ? -ENODATA : -EIO;
}

int mtp_perf_read(int fd, struct mtp_perf_count *count)
{
    return read_exactly(fd, count, sizeof *count);
}

int mtp_perf_read_group(int fd, size_t members, struct mtp_perf_group *group)
{
    size_t size = offsetof(struct mtp_perf_group, values) + members * sizeof group->values[0];
    int rc = read_exactly(fd, group, size);
    for (int retry = 0; rc == -ECHILD && retry < QUICK_RETRIES + PATIENT_RETRIES; retry++) {
        /* The thread in question may be waiting for this very CPU. */
        if (retry >= QUICK_RETRIES)
            mtp_sleep_ns(50 * MTP_MICROSECOND);
        rc = read_exactly(fd, group, size);
    }
    return rc == 0 && group->count != members ? -EIO : rc;
}
