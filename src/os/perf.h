/* perf_event_open and its reads. An int result is negative errno on failure. */
#ifndef MTP_OS_PERF_H
#define MTP_OS_PERF_H

#include "os/base.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#define MTP_PERF_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define MTP_PERF_MAX_GROUP 32

/* The kernel's layout for read_format MTP_PERF_TIMES. */
struct mtp_perf_count {
    uint64_t value, enabled_ns, running_ns;
};

/* The kernel's layout for read_format MTP_PERF_TIMES | PERF_FORMAT_GROUP. */
struct mtp_perf_group {
    uint64_t count, enabled_ns, running_ns;
    uint64_t values[MTP_PERF_MAX_GROUP];
};

/* Sets attr->size, makes the descriptor close-on-exec, and lifts the descriptor limit if that is in the way.
 */
int mtp_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd);
/* -ENODATA: a pinned event found no counter. */
int mtp_perf_read(int fd, struct mtp_perf_count *count);
/* After a read that set errno. Retries EINTR, and ECHILD, which the kernel gives while a thread of an
 * inherited group starts or exits. */
int mtp_perf_reread_group(int fd, size_t members, struct mtp_perf_group *group);

static inline size_t mtp_perf_group_size(size_t members)
{
    return offsetof(struct mtp_perf_group, values) + members * sizeof(uint64_t);
}

/* Inline, because after a system call the processor mispredicts every return. */
static inline int mtp_perf_read_group(int fd, size_t members, struct mtp_perf_group *group)
{
    long length = syscall(SYS_read, fd, group, mtp_perf_group_size(members));
    if (length == (long)mtp_perf_group_size(members) && group->count == members)
        return 0;
    return length < 0 ? mtp_perf_reread_group(fd, members, group) : length ? -EIO : -ENODATA;
}

#endif
