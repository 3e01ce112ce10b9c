#include "cpu/group.h"

#include "cpu/core_pmu.h"
#include "os/file.h"

#include <errno.h>

enum {
    PMU_TYPE_SHIFT = 32 /* PERF_PMU_TYPE_SHIFT, from Linux 5.13 */
};

/* Apple's driver takes only events that leave out guests. x86's refuse a precision that they lack. */
static int open_as_the_driver_allows(struct perf_event_attr attr, pid_t pid, int cpu, int leader)
{
    for (;; attr.precise_ip--) {
        attr.exclude_guest = 0;
        int fd = mtp_perf_open(&attr, pid, cpu, leader);
        if (fd == -EOPNOTSUPP) {
            attr.exclude_guest = 1;
            int host_fd = mtp_perf_open(&attr, pid, cpu, leader);
            fd = host_fd == -EINVAL ? fd : host_fd;
        }
        if (fd >= 0 || !attr.precise_ip)
            return fd;
    }
}

/* On a hybrid Intel processor the generic types reach only the big cores. */
static bool name_the_pmu(struct perf_event_attr *attr, int cpu)
{
    struct mtp_pmu pmu;
    bool generic =
        attr->type == PERF_TYPE_RAW || attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    if (!generic || !mtp_core_pmu_of(cpu, &pmu) || pmu.type == PERF_TYPE_RAW)
        return false;
    if (attr->type == PERF_TYPE_RAW)
        attr->type = pmu.type;
    else
        attr->config |= (uint64_t)pmu.type << PMU_TYPE_SHIFT;
    return true;
}

int mtp_cpu_event_open(const struct mtp_cpu_event *event, struct perf_event_attr attr, pid_t pid, int cpu,
                       int leader)
{
    attr.type = event->type;
    attr.config = event->config;
    attr.config1 = event->config1;
    attr.config2 = event->config2;
    attr.exclude_user = event->exclude_user;
    attr.exclude_kernel = event->exclude_kernel;
    int fd = open_as_the_driver_allows(attr, pid, cpu, leader);
    return fd == -ENOENT && name_the_pmu(&attr, cpu) ? open_as_the_driver_allows(attr, pid, cpu, leader) : fd;
}

/* A descriptor has one read format for good, and an inherited group cannot always be read whole. So the group
 * format goes to an extra member, and each real one can still be read by itself. */
static int add_reader(struct mtp_group *group, pid_t pid, int cpu)
{
    const struct mtp_cpu_event dummy = {PERF_TYPE_SOFTWARE, .exclude_kernel = true,
                                        .config = PERF_COUNT_SW_DUMMY};
    struct perf_event_attr attr = {.read_format = MTP_PERF_TIMES | PERF_FORMAT_GROUP, .inherit = 1};
    int fd = mtp_cpu_event_open(&dummy, attr, pid, cpu, group->fds[0]);
    if (fd == -EINVAL || fd == -ENOENT) /* an old kernel */
        return 0;
    if (fd < 0)
        return fd;
    group->reader = fd;
    group->reader_values = group->count + 1;
    return 0;
}

int mtp_group_open(struct mtp_group *group, const struct mtp_cpu_event *events, size_t count, pid_t pid,
                   int cpu, unsigned flags)
{
    bool inherit = flags & MTP_GROUP_INHERIT;
    int rc = 0;
    *group = (struct mtp_group){.reader = -1};
    while (rc == 0 && group->count < count) {
        bool leads = group->count == 0;
        struct perf_event_attr attr = {
            .read_format = MTP_PERF_TIMES | (leads && !inherit ? PERF_FORMAT_GROUP : 0),
            .disabled = leads,
            .inherit = inherit,
            .enable_on_exec = leads && (flags & MTP_GROUP_ON_EXEC),
        };
        int fd = mtp_cpu_event_open(&events[group->count], attr, pid, cpu, leads ? -1 : group->fds[0]);
        if (fd < 0)
            rc = fd;
        else
            group->fds[group->count++] = fd;
    }
    if (rc == 0 && !inherit) {
        group->reader = group->fds[0];
        group->reader_values = count;
    } else if (rc == 0 && !(flags & MTP_GROUP_READ_SINGLY)) {
        rc = add_reader(group, pid, cpu);
    }
    group->singly = group->reader < 0;
    if (rc)
        mtp_group_close(group);
    return rc;
}

int mtp_group_enable(const struct mtp_group *group)
{
    return mtp_ioctl(group->fds[0], PERF_EVENT_IOC_ENABLE, NULL);
}

static int read_singly(const struct mtp_group *group, size_t first, struct mtp_perf_group *reading)
{
    for (size_t i = first; i < group->count; i++) {
        struct mtp_perf_count count;
        int rc = mtp_perf_read(group->fds[i], &count);
        if (rc)
            return rc;
        reading->values[i] = count.value;
        if (i == 0) {
            reading->enabled_ns = count.enabled_ns;
            reading->running_ns = count.running_ns;
        }
    }
    return 0;
}

/* The kernel dissolves a CPU-wide group when its CPU goes offline. The members keep their last counts. */
static int read_dissolved(const struct mtp_group *group, struct mtp_perf_group *reading)
{
    int rc = mtp_perf_read_group(group->reader, 1, reading);
    return rc ? rc : read_singly(group, 1, reading);
}

int mtp_group_read(struct mtp_group *group, struct mtp_perf_group *reading)
{
    if (!group->singly) {
        int rc = mtp_perf_read_group(group->reader, group->reader_values, reading);
        if (group->reader == group->fds[0])
            return rc == -EIO && group->count > 1 ? read_dissolved(group, reading) : rc;
        if (rc != -ECHILD)
            return rc;
        /* A child that was forked while the group was being built never has a whole one. */
        group->singly = true;
    }
    return read_singly(group, 0, reading);
}

void mtp_group_close(struct mtp_group *group)
{
    if (group->reader_values > group->count)
        mtp_close(&group->reader);
    while (group->count > 0)
        mtp_close(&group->fds[--group->count]);
    group->reader_values = 0;
}
