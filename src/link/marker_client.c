#include "link/marker_client.h"

#include "link/direct.h"
#include "link/kernel.h"
#include "link/valgrind_request.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>

/* Out of the way of a program that expects low numbers for its own files. */
enum {
    LOWEST_FD = 768
};
#define NAP_NS (100 * MTP_MILLISECOND)
/* No port counts 2^32 beats in this time, so a counter cannot have wrapped unseen. */
#define KGSL_READING_LASTS_NS (500 * MTP_MILLISECOND)

/* The descriptors are never closed: by then their numbers may be the program's. */
static struct {
    struct mtp_link_welcome welcome;
    struct mtp_link_exchange *_Atomic exchange;
    struct mtp_direct_group *groups;
    bool in_own_pid_space;
    atomic_bool groups_lost;
    _Atomic uint64_t groups_checked_ns;
} link_state;

/* One message of exactly `size` bytes. The descriptor is -1 if there was no room for it. */
static bool receive(int socket, void *message, size_t size, int *fd)
{
    union mtp_one_descriptor control = {0};
    struct iovec data = {message, size};
    struct msghdr header = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    uint64_t since_ns = mtp_link_now_ns();
    long length;
    while ((length = syscall(SYS_recvmsg, socket, &header, MSG_CMSG_CLOEXEC)) < 0 &&
           (errno == EAGAIN || errno == EINTR) && mtp_link_now_ns() - since_ns < MTP_LINK_PATIENCE_NS)
        syscall(SYS_ppoll, &(struct pollfd){.fd = socket, .events = POLLIN}, 1, MTP_KERNEL_TIME(NAP_NS), NULL,
                0);
    *fd = -1;
    if (length > 0 && control.header.cmsg_type == SCM_RIGHTS &&
        control.header.cmsg_len >= CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return length == (long)size;
}

/* Under a low limit the program needs its numbers more than we do, so we ask memtraffic to read instead. */
static bool receive_to_keep(int socket, void *message, size_t size, int32_t *fd)
{
    int received;
    bool whole = receive(socket, message, size, &received);
    *fd = whole ? (int32_t)syscall(SYS_fcntl, received, F_DUPFD_CLOEXEC, LOWEST_FD) : -1;
    mtp_kernel_close(received);
    return *fd >= 0;
}

static bool makes_sense(const struct mtp_link_welcome *welcome)
{
    uint32_t rows = welcome->total_count / MTP_ROW_TOTALS;
    return welcome->total_count <= MTP_LINK_MAX_TOTALS && welcome->group_count <= MTP_LINK_MAX_GROUPS &&
           welcome->first_perf_row <= rows && welcome->perf_row_count <= rows - welcome->first_perf_row &&
           welcome->kgsl.count <= MTP_MAX_KGSL_COUNTERS && (!welcome->kgsl.count || welcome->kgsl_row < rows);
}

static bool take_descriptors(int socket)
{
    struct mtp_link_welcome *welcome = &link_state.welcome;
    struct mtp_direct_group *groups = link_state.groups =
        mtp_kernel_map((welcome->group_count + 1) * sizeof *groups, -1);
    if (!groups)
        return false;
    for (struct mtp_direct_group *group = groups; group < groups + welcome->group_count; group++)
        if (!receive_to_keep(socket, group, sizeof *group, &group->fd) ||
            group->member_count > MTP_MAX_DIRECT_MEMBERS)
            return false;
    return !welcome->kgsl.count || receive_to_keep(socket, &(char){0}, 1, &welcome->kgsl.fd);
}

static bool take_welcome(int socket)
{
    struct mtp_link_welcome *welcome = &link_state.welcome;
    int memory;
    bool sensible = receive(socket, welcome, sizeof *welcome, &memory) && memory >= 0 && makes_sense(welcome);
    struct mtp_link_exchange *exchange =
        sensible ? mtp_kernel_map(mtp_link_exchange_size(welcome), memory) : NULL;
    mtp_kernel_close(memory);
    welcome->kgsl.fd = -1;
    link_state.groups_lost = exchange && !take_descriptors(socket);
    /* Last, since a child that another thread forks meanwhile takes it to mean that all the rest is there. */
    link_state.exchange = exchange;
    return exchange != NULL;
}

int mtp_link_connect_for_markers(const char *address)
{
    struct mtp_link_greeting greeting = {.wants_welcome = !link_state.exchange};
    if (greeting.wants_welcome && !address)
        return -ENOENT;
    int rc = mtp_link_greet(greeting.wants_welcome ? address : NULL, &greeting);
    link_state.in_own_pid_space = greeting.in_own_pid_space;
    if (rc || !greeting.wants_welcome)
        return rc;
    bool welcomed = take_welcome(greeting.socket);
    mtp_kernel_close(greeting.socket);
    if (!welcomed)
        mtp_link_give_up();
    return welcomed ? 0 : -ENOLINK;
}

void mtp_link_count_lost_marker(void)
{
    if (link_state.exchange)
        atomic_fetch_add(&link_state.exchange->lost, 1);
}

size_t mtp_link_marker_size(void)
{
    return sizeof(struct mtp_marker) + link_state.welcome.total_count * sizeof(uint64_t);
}

/* memtraffic can look up our id for it only while the thread lives. */
void mtp_link_introduce_thread(int32_t tid)
{
    if (link_state.in_own_pid_space)
        mtp_link_send(&(struct mtp_record){MTP_RECORD_THREAD, .tid = tid}, MTP_LINK_WAIT_UNTIL_READ);
}

static bool ask(void)
{
    struct mtp_link_exchange *exchange = link_state.exchange;
    if (link_state.welcome.under_model)
        mtp_model_request_dump();
    uint32_t ticket = atomic_fetch_add(&exchange->asked, 1) + 1;
    mtp_futex_wake(&exchange->asked);
    uint64_t since_ns = mtp_link_now_ns();
    uint64_t check_ns = since_ns + NAP_NS;
    for (uint32_t answered; (int32_t)(ticket - (answered = atomic_load(&exchange->answered))) > 0;) {
        if (mtp_link_now_ns() >= check_ns) {
            if (!mtp_link_is_worth_waiting(since_ns))
                return false;
            check_ns = mtp_link_now_ns() + NAP_NS;
        }
        mtp_futex_wait(&exchange->answered, answered, NAP_NS);
    }
    return true;
}

/* All of memtraffic's latest reading, or all but the rows of the perf groups. */
static void copy_reading(uint64_t *totals, bool with_perf)
{
    const struct mtp_link_welcome *welcome = &link_state.welcome;
    struct mtp_link_exchange *exchange = link_state.exchange;
    size_t gap = welcome->first_perf_row * MTP_ROW_TOTALS;
    size_t rest = with_perf ? gap : gap + welcome->perf_row_count * MTP_ROW_TOTALS;
    uint32_t published;
    do {
        published = atomic_load(&exchange->published);
        const uint64_t *reading = exchange->readings + (published & 1) * welcome->total_count;
        memcpy(totals, reading, gap * sizeof *totals);
        memcpy(totals + rest, reading + rest, (welcome->total_count - rest) * sizeof *totals);
    } while (!mtp_link_copy_holds(&exchange->published, published));
}

static bool read_kgsl(struct mtp_marker *marker)
{
    struct mtp_kgsl_baseline *baseline = &link_state.exchange->kgsl;
    struct mtp_kgsl_totals last;
    uint32_t published;
    do {
        published = atomic_load(&baseline->published);
        last = baseline->copies[published & 1];
    } while (!mtp_link_copy_holds(&baseline->published, published));
    /* In a time namespace the two clocks differ, so a reading from the future is no better than an old one.
     */
    uint64_t age_ns = marker->before_ns - last.row[MTP_ROW_AS_OF_NS];
    if (age_ns + KGSL_READING_LASTS_NS >= 2 * KGSL_READING_LASTS_NS ||
        last.row[MTP_TOTAL] == MTP_NO_READING ||
        !mtp_direct_read_kgsl(&link_state.welcome.kgsl, last.values, last.row))
        return false;
    memcpy(marker->totals + link_state.welcome.kgsl_row * MTP_ROW_TOTALS, last.row, sizeof last.row);
    return true;
}

static bool read_by_asking(struct mtp_marker *marker, bool with_perf)
{
    if (with_perf)
        atomic_store(&link_state.exchange->wants_perf, 1);
    if (!ask())
        return false;
    copy_reading(marker->totals, with_perf);
    return true;
}

static inline bool read_all_but_perf(struct mtp_marker *marker)
{
    const struct mtp_link_welcome *welcome = &link_state.welcome;
    if (!welcome->must_ask && (!welcome->kgsl.count || read_kgsl(marker)))
        return true;
    return read_by_asking(marker, false);
}

static bool read_perf(struct mtp_marker *marker, uint64_t now_ns)
{
    const struct mtp_link_welcome *welcome = &link_state.welcome;
    if (!welcome->perf_row_count)
        return true;
    if (atomic_load_explicit(&link_state.groups_lost, memory_order_relaxed) ||
        atomic_load_explicit(&link_state.exchange->perf_outdated, memory_order_relaxed))
        return false;
    if (!mtp_direct_groups_are_safe(link_state.groups, welcome->group_count, now_ns,
                                    &link_state.groups_checked_ns)) {
        link_state.groups_lost = true;
        return false;
    }
    return mtp_direct_read_groups(link_state.groups, welcome->group_count,
                                  marker->totals + welcome->first_perf_row * MTP_ROW_TOTALS,
                                  welcome->perf_row_count);
}

bool mtp_link_read(struct mtp_marker *marker)
{
    const struct mtp_link_welcome *welcome = &link_state.welcome;
    if (welcome->total_count > welcome->perf_row_count * MTP_ROW_TOTALS)
        memset(marker->totals, 0xff, welcome->total_count * sizeof marker->totals[0]);
    marker->before_ns = mtp_now_ns();
    /* The CPU is read on the inside, so that it does not count the other reads. */
    bool linked = marker->ends || read_all_but_perf(marker);
    bool has_waited = !marker->ends && welcome->must_ask;
    if (linked && !read_perf(marker, has_waited ? mtp_now_ns() : marker->before_ns))
        linked = read_by_asking(marker, true);
    else if (marker->ends)
        linked = read_all_but_perf(marker);
    marker->after_ns = mtp_now_ns();
    if (!linked)
        mtp_link_give_up();
    return linked;
}

bool mtp_link_send_marker(const struct mtp_marker *marker, const char *name)
{
    struct mtp_record record = {.kind = MTP_RECORD_MARKER,
                                .time_ns = marker->after_ns,
                                .values = (const uint64_t *)marker,
                                .value_count = mtp_link_marker_size() / sizeof(uint64_t),
                                .text = name,
                                .tid = marker->tid};
    return mtp_link_send(&record, MTP_LINK_WAIT_FOR_ROOM);
}
