#include "link/client.h"

#include "link/kernel.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/un.h>

enum {
    /* Markers wait for room, so a small ring will do. It takes less of the program's cache. */
    MARKER_RING_BYTES = 512 << 10,
    LIMIT_ON_FILE_SIZE = 1,
};
/* When memtraffic cannot be called, it may only be that the program has no descriptor left. */
#define PATIENCE_UNHEARD_NS MTP_SECOND

static struct mtp_link_hello hello;
static struct sockaddr_un server;
static size_t server_size;
/* An earlier ring stays mapped, since another thread may be writing to it. */
static struct mtp_ring rings[2];
static struct mtp_ring *_Atomic current_ring;
static atomic_bool forked;

static uint64_t kernel_clock_ns(int clock)
{
    long now[2] = {0};
    syscall(MTP_SYS_CLOCK_GETTIME, clock, now);
    return (uint64_t)now[0] * MTP_SECOND + (uint64_t)now[1];
}

uint64_t mtp_link_now_ns(void)
{
    return kernel_clock_ns(CLOCK_BOOTTIME);
}

static bool take_address(const char *address, const char *runtime)
{
    size_t name_length = strcspn(address, ":/");
    const char *key = address + name_length + 1;
    if (!address[name_length] || name_length >= sizeof server.sun_path || strlen(key) > sizeof hello.key ||
        strlen(runtime) >= sizeof hello.runtime)
        return false;
    server = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(server.sun_path + 1, address, name_length);
    server_size = offsetof(struct sockaddr_un, sun_path) + 1 + name_length;
    hello = (struct mtp_link_hello){.version = MTP_LINK_VERSION};
    memcpy(hello.key, key, strlen(key));
    memcpy(hello.runtime, runtime, strlen(runtime) + 1);
    return true;
}

/* A socket, or negative errno: -EAGAIN if memtraffic is there but has too many callers. */
static int call_server(void)
{
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (link >= 0 && syscall(SYS_connect, link, &server, server_size) == 0)
        return link;
    int rc = -errno;
    mtp_kernel_close(link);
    return rc;
}

/* Growing a file past this limit would kill the program. */
static uint64_t file_size_limit(void)
{
    uint64_t limits[2] = {0};
    return syscall(SYS_prlimit64, 0, LIMIT_ON_FILE_SIZE, NULL, limits) ? UINT64_MAX : limits[0];
}

/* As large as the program's limits allow. It returns the descriptor, or -1. */
static int make_ring(struct mtp_ring *ring)
{
    int memory = (int)syscall(SYS_memfd_create, "memtraffic-link", MTP_MEMFD_CLOEXEC_AND_SEALING);
    uint64_t limit = file_size_limit();
    uint32_t wanted = hello.runtime[0] ? MTP_RING_MOST_BYTES : MARKER_RING_BYTES;
    for (uint32_t size = wanted; memory >= 0 && size >= MTP_RING_LEAST_BYTES; size /= 2) {
        size_t file_size = sizeof *ring->memory + size;
        struct mtp_ring_memory *mapped = file_size > limit ? NULL : mtp_kernel_map(file_size, memory);
        if (!mapped)
            continue;
        if (ftruncate(memory, (off_t)file_size) == 0 &&
            syscall(SYS_fcntl, memory, MTP_ADD_SEALS, MTP_SEAL_SHRINK) == 0) {
            *ring = (struct mtp_ring){mapped, size};
            return memory;
        }
        syscall(SYS_munmap, mapped, file_size);
        break;
    }
    mtp_kernel_close(memory);
    return -1;
}

static bool send_hello(int link, int memory)
{
    hello.pid = (int32_t)syscall(SYS_getpid);
    hello.realtime_ns[0] = kernel_clock_ns(CLOCK_REALTIME);
    hello.boottime_ns = mtp_link_now_ns();
    hello.realtime_ns[1] = kernel_clock_ns(CLOCK_REALTIME);
    union mtp_one_descriptor control = {
        .header = {.cmsg_len = CMSG_LEN(sizeof memory), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &memory, sizeof memory);
    struct iovec data = {&hello, sizeof hello};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = memory < 0 ? 0 : sizeof control};
    return syscall(SYS_sendmsg, link, &message, MSG_NOSIGNAL) > 0;
}

static int greet(struct mtp_link_greeting *greeting)
{
    atomic_store(&current_ring, NULL);
    int link = call_server();
    if (link < 0)
        return link;
    /* Once memtraffic has gone, another user could take its socket's name. */
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    bool trusted = getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
                   (peer.uid == 0 || peer.uid == geteuid());
    static unsigned made;
    struct mtp_ring *ring = &rings[made++ % MTP_COUNT(rings)];
    int memory = trusted ? make_ring(ring) : -1;
    hello.wants_welcome = greeting->wants_welcome;
    bool linked = send_hello(link, memory) && memory >= 0;
    mtp_kernel_close(memory);
    if (linked && greeting->wants_welcome)
        greeting->socket = link;
    else
        mtp_kernel_close(link);
    if (!linked)
        return -ENOLINK;
    greeting->in_own_pid_space = peer.pid == 0;
    atomic_store(&current_ring, ring);
    return 0;
}

int mtp_link_greet(const char *address, struct mtp_link_greeting *greeting)
{
    int saved_errno = errno;
    atomic_store(&forked, false);
    int rc = !address || take_address(address, "") ? greet(greeting) : -EINVAL;
    errno = saved_errno;
    return rc;
}

/* Most children go straight on to exec, so the new ring waits until it is needed. */
static void leave_ring_to_parent(void)
{
    atomic_store(&forked, mtp_link_is_connected());
    atomic_store(&current_ring, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, leave_ring_to_parent);
}

bool mtp_link_connect(const char *address, const char *runtime)
{
    return address && take_address(address, runtime) &&
           mtp_link_greet(NULL, &(struct mtp_link_greeting){0}) == 0;
}

bool mtp_link_is_connected(void)
{
    struct mtp_ring *ring = atomic_load(&current_ring);
    return ring ? !atomic_load_explicit(&ring->memory->closed, memory_order_relaxed) : atomic_load(&forked);
}

bool mtp_link_is_worth_waiting(uint64_t since_ns)
{
    int link = call_server();
    mtp_kernel_close(link);
    uint64_t patience_ns = link >= 0 || link == -EAGAIN ? MTP_LINK_PATIENCE_NS : PATIENCE_UNHEARD_NS;
    return mtp_link_is_connected() && mtp_link_now_ns() - since_ns < patience_ns;
}

void mtp_link_give_up(void)
{
    struct mtp_ring *ring = atomic_exchange(&current_ring, NULL);
    if (ring)
        atomic_fetch_add(&ring->memory->lost, 1);
}

/* Each nap is a quarter of the time so far, so a long wait makes few calls. */
static bool nap(uint64_t *since_ns)
{
    if (!*since_ns)
        *since_ns = mtp_link_now_ns();
    if (!mtp_link_is_worth_waiting(*since_ns))
        return false;
    mtp_kernel_sleep(100 * MTP_MICROSECOND + (mtp_link_now_ns() - *since_ns) / 4);
    return true;
}

static bool write_patiently(struct mtp_ring *ring, const struct mtp_record *record,
                            enum mtp_link_patience patience, int rc)
{
    uint64_t since_ns = 0;
    while (rc == -EAGAIN && patience != MTP_LINK_DROP_IF_FULL && nap(&since_ns))
        rc = mtp_ring_write(ring, record);
    if (rc < 0) {
        atomic_fetch_add(&ring->memory->lost, 1);
        return false;
    }
    if (rc == MTP_RING_HALF_FULL)
        mtp_kernel_close(call_server());
    uint32_t end = atomic_load(&ring->memory->head);
    while (patience == MTP_LINK_WAIT_UNTIL_READ && (int32_t)(end - atomic_load(&ring->memory->tail)) > 0 &&
           nap(&since_ns)) {
    }
    return true;
}

bool mtp_link_send(struct mtp_record *record, enum mtp_link_patience patience)
{
    if (!atomic_load(&current_ring) && atomic_exchange(&forked, false))
        mtp_link_greet(NULL, &(struct mtp_link_greeting){0});
    struct mtp_ring *ring = atomic_load(&current_ring);
    if (!ring || atomic_load_explicit(&ring->memory->closed, memory_order_relaxed))
        return false;
    if (!record->time_ns)
        record->time_ns = mtp_link_now_ns();
    if (!record->tid)
        record->tid = (int32_t)syscall(SYS_gettid);
    int rc = mtp_ring_write(ring, record);
    if (rc == 0 && patience != MTP_LINK_WAIT_UNTIL_READ)
        return true;
    int saved_errno = errno;
    bool sent = write_patiently(ring, record, patience, rc);
    errno = saved_errno;
    return sent;
}
