/* Apart from perf.c, because the libraries that are loaded into a measured program need only this. */
#include "os/perf.h"

enum {
    QUICK_RETRIES = 4,
    PATIENT_RETRIES = 100,
    NAP_NS = 50 * 1000,
};

/* Not read() or nanosleep(), at which a marked thread could be cancelled. */
static int read_exactly(int fd, void *buffer, size_t size)
{
    long length;
    while ((length = syscall(SYS_read, fd, buffer, size)) < 0)
        if (errno != EINTR)
            return -errno;
    return (size_t)length == size ? 0 : length == 0 ? -ENODATA : -EIO;
}

int mtp_perf_read(int fd, struct mtp_perf_count *count)
{
    return read_exactly(fd, count, sizeof *count);
}

int mtp_perf_reread_group(int fd, size_t members, struct mtp_perf_group *group)
{
    size_t size = mtp_perf_group_size(members);
    int rc = errno == EINTR ? read_exactly(fd, group, size) : -errno;
    for (int retry = 0; rc == -ECHILD && retry < QUICK_RETRIES + PATIENT_RETRIES; retry++) {
        /* The thread in question may be waiting for this very CPU. */
        if (retry >= QUICK_RETRIES)
            syscall(SYS_nanosleep, (long[]){0, NAP_NS}, NULL);
        rc = read_exactly(fd, group, size);
    }
    return rc == 0 && group->count != members ? -EIO : rc;
}
