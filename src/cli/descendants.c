/* Every descendant inherits one perf event, whatever it does to its descriptors, session or parent. The event
 * hangs up when the last of them has ended, though only if it has a buffer. */
#include "cli/descendants.h"

#include "os/clock.h"
#include "os/file.h"

#include <errno.h>
#include <poll.h>

#define GRACE_NS (100 * MTP_MILLISECOND)

void descendants_follow(struct descendants *descendants, pid_t command)
{
    struct perf_event_attr attr = {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = 1,
                                   .inherit = 1,       .exclude_kernel = 1,           .task = 1};
    /* An inherited event needs a CPU to have a buffer. Which one does not matter. */
    int fd = mtp_perf_open(&attr, command, 0, -1);
    if (fd >= 0 && mtp_perf_buffer_add(&descendants->buffer, fd, 0))
        mtp_close(&fd);
}

/* Not every kernel wakes a poll for the hang-up, so it is looked for again and again. */
bool descendants_are_left(const struct descendants *descendants)
{
    struct pollfd event = {descendants->buffer.fd};
    uint64_t deadline_ns = mtp_now_ns() + GRACE_NS;
    while (descendants->buffer.page) {
        bool overdue = mtp_now_ns() >= deadline_ns;
        int ready = poll(&event, 1, overdue ? 0 : 1);
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return false;
        if (ready == 0 && overdue)
            return true;
    }
    return false;
}

void descendants_close(struct descendants *descendants)
{
    if (!descendants->buffer.page)
        return;
    mtp_perf_buffer_unmap(&descendants->buffer);
    mtp_close(&descendants->buffer.fd);
}
