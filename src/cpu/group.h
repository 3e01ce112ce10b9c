/* Events that count together on one CPU, for one task or for all. An int result is negative errno on failure.
 */
#ifndef MTP_CPU_GROUP_H
#define MTP_CPU_GROUP_H

#include "os/perf.h"

/* One place in the kernel's reply is the reader's. */
#define MTP_MAX_GROUP_EVENTS (MTP_PERF_MAX_GROUP - 1)

struct mtp_cpu_event {
    uint32_t type;
    bool exclude_user, exclude_kernel;
    uint64_t config, config1, config2;
};

enum mtp_group_flags {
    MTP_GROUP_INHERIT = 1,
    MTP_GROUP_ON_EXEC = 2,     /* starts by itself at the task's exec */
    MTP_GROUP_READ_SINGLY = 4, /* saves a descriptor */
};

struct mtp_group {
    int fds[MTP_MAX_GROUP_EVENTS];
    size_t count;         /* 0 unless it is open */
    int reader;           /* gives all counts in one read, or is -1 */
    size_t reader_values; /* how many it gives: `count`, or one more that means nothing */
    bool singly;
};

/* The one way to open a core's event, for counting or for sampling. It meets the rules of the PMU's driver,
 * and asks for as much of attr.precise_ip as that grants. */
int mtp_cpu_event_open(const struct mtp_cpu_event *event, struct perf_event_attr attr, pid_t pid, int cpu,
                       int leader);

/* It starts disabled. After a failure it is closed. */
int mtp_group_open(struct mtp_group *group, const struct mtp_cpu_event *events, size_t count, pid_t pid,
                   int cpu, unsigned flags);
int mtp_group_enable(const struct mtp_group *group);
int mtp_group_read(struct mtp_group *group, struct mtp_perf_group *reading);
void mtp_group_close(struct mtp_group *group);

#endif
