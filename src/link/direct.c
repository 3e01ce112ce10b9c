#include "link/direct.h"

#include "link/kernel.h"
#include "os/kgsl_read.h"
#include "os/perf.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

enum {
    POLLED_AT_ONCE = 64,
    /* Well short of a 32-bit wrap, and of the 2^32 that a reading gains when it is torn by a carry. */
    MOST_KGSL_RISE = 1 << 28,
};

/* No check can rule out another thread's dup2 just before the read. This adds little to that gap, being far
 * too short for a program's own files to climb to our numbers, and spares markers in a tight loop a system
 * call. */
#define CHECK_LASTS_NS (25 * MTP_MICROSECOND)

static long poll_now(struct pollfd *fds, size_t count)
{
#ifdef SYS_poll
    return syscall(SYS_poll, fds, count, 0);
#else
    return syscall(SYS_ppoll, fds, count, MTP_KERNEL_TIME(0), NULL, 0);
#endif
}

/* A perf event with no ring buffer always polls as hung up and nothing else. Any other file that does so is
 * at its end, so one call vouches for all the reads. */
bool mtp_direct_groups_are_safe(const struct mtp_direct_group *groups, size_t count, uint64_t now_ns,
                                _Atomic uint64_t *checked_ns)
{
    if (now_ns - atomic_load_explicit(checked_ns, memory_order_relaxed) < CHECK_LASTS_NS)
        return true;
    struct pollfd fds[POLLED_AT_ONCE];
    for (size_t first = 0; first < count; first += POLLED_AT_ONCE) {
        size_t batch = MTP_MIN(count - first, POLLED_AT_ONCE);
        for (size_t i = 0; i < batch; i++)
            fds[i] = (struct pollfd){.fd = groups[first + i].fd, .events = POLLIN | POLLOUT};
        poll_now(fds, batch);
        for (size_t i = 0; i < batch; i++)
            if (fds[i].revents != POLLHUP)
                return false;
    }
    atomic_store_explicit(checked_ns, now_ns, memory_order_relaxed);
    return true;
}

bool mtp_direct_read_groups(const struct mtp_direct_group *groups, size_t count, uint64_t *rows,
                            size_t row_count)
{
    for (uint64_t *row = rows; row < rows + row_count * MTP_ROW_TOTALS; row += MTP_ROW_TOTALS)
        row[MTP_READ] = row[MTP_WRITE] = row[MTP_TOTAL] = row[MTP_ROW_AS_OF_NS] = 0;
    uint64_t counted_ns = 0;
    uint64_t least_due_ns = 0;
    uint64_t most_due_ns = 0;
    for (const struct mtp_direct_group *group = groups; group < groups + count;) {
        /* Each of a task's groups is enabled for as long as the task runs anywhere. */
        uint64_t least_ns = UINT64_MAX;
        uint64_t most_ns = 0;
        for (uint32_t task = group->task; group < groups + count && group->task == task; group++) {
            struct mtp_perf_group counts;
            if (mtp_perf_read_group(group->fd, group->member_count, &counts)) {
                memset(rows, 0xff, row_count * MTP_ROW_TOTALS * sizeof *rows);
                return false;
            }
            counted_ns += counts.running_ns;
            least_ns = MTP_MIN(least_ns, counts.enabled_ns);
            most_ns = MTP_MAX(most_ns, counts.enabled_ns);
            for (uint32_t i = 0; i < group->member_count; i++) {
                const struct mtp_direct_member *member = &group->members[i];
                if (member->row < row_count && member->direction < MTP_DIRECTIONS)
                    mtp_add_bytes(rows + member->row * MTP_ROW_TOTALS, member->direction,
                                  counts.values[i] * member->bytes_per_count);
            }
        }
        least_due_ns += least_ns;
        most_due_ns += most_ns;
    }
    for (uint64_t *row = rows; row < rows + row_count * MTP_ROW_TOTALS; row += MTP_ROW_TOTALS) {
        row[MTP_ROW_COUNTED_NS] = counted_ns;
        row[MTP_ROW_LEAST_DUE_NS] = least_due_ns;
        row[MTP_ROW_MOST_DUE_NS] = most_due_ns;
    }
    return true;
}

/* The request is KGSL's own, so any other file refuses it. */
bool mtp_direct_read_kgsl(const struct mtp_direct_kgsl *kgsl, const uint64_t *values, uint64_t *row)
{
    struct mtp_kgsl_reading readings[MTP_MAX_KGSL_COUNTERS];
    for (uint32_t i = 0; i < kgsl->count; i++)
        readings[i] =
            (struct mtp_kgsl_reading){kgsl->group, kgsl->countables[i].countable, MTP_KGSL_NOT_WRITTEN};
    if (ioctl(kgsl->fd, MTP_KGSL_COUNTER_READ, &(struct mtp_kgsl_read_list){readings, kgsl->count}) < 0)
        return false;
    for (uint32_t i = 0; i < kgsl->count; i++)
        if (readings[i].value - values[i] >= MOST_KGSL_RISE)
            return false;
    for (uint32_t i = 0; i < kgsl->count; i++)
        mtp_add_bytes(row, kgsl->countables[i].direction % MTP_DIRECTIONS,
                      (readings[i].value - values[i]) * kgsl->countables[i].bytes_per_count);
    return true;
}
