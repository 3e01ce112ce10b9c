#include "agents/channel.h"

#include "os/clock.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* The kernel is called directly: the C library's mmap may be an agent's own, and its connect, sendmsg and
 * close are points at which a thread can be cancelled. */
#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#else
#define SYS_MAP SYS_mmap
#endif
#ifdef SYS_clock_gettime32
#define SYS_CLOCK SYS_clock_gettime32
#else
#define SYS_CLOCK SYS_clock_gettime
#endif

enum {
    MEMFD_CLOEXEC_AND_SEALING = 3
};

static struct agent_hello hello;
static struct agent_ring *_Atomic current_ring;
static atomic_bool forked;

static bool hand_over(int memory)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t name_length = strcspn(hello.address, "/");
    memcpy(address.sun_path + 1, hello.address, name_length);
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof memory)];
    } control = {
        .header = {.cmsg_len = CMSG_LEN(sizeof memory), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &memory, sizeof memory);
    hello.time_ns = agent_now_ns();
    struct iovec data = {&hello, sizeof hello};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};

    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (link < 0)
        return false;
    size_t address_size = offsetof(struct sockaddr_un, sun_path) + 1 + name_length;
    bool sent = syscall(SYS_connect, link, &address, address_size) == 0 &&
                syscall(SYS_sendmsg, link, &message, MSG_NOSIGNAL) > 0;
    syscall(SYS_close, link);
    return sent;
}

static struct agent_ring *map_ring(int memory)
{
    if (ftruncate(memory, sizeof(struct agent_ring)) ||
        syscall(SYS_fcntl, memory, AGENT_ADD_SEALS, AGENT_SEAL_SHRINK))
        return NULL;
    void *ring = (void *)syscall(SYS_MAP, NULL, sizeof(struct agent_ring), (long)(PROT_READ | PROT_WRITE),
                                 (long)MAP_SHARED, (long)memory, 0L);
    if (ring == MAP_FAILED)
        return NULL;
    if (hand_over(memory))
        return ring;
    syscall(SYS_munmap, ring, sizeof(struct agent_ring));
    return NULL;
}

/* An earlier ring stays mapped, since another thread may be writing to it. */
static struct agent_ring *open_ring(void)
{
    int saved_errno = errno;
    int memory = (int)syscall(SYS_memfd_create, "memtraffic-agent", MEMFD_CLOEXEC_AND_SEALING);
    struct agent_ring *ring = memory < 0 ? NULL : map_ring(memory);
    if (memory >= 0)
        syscall(SYS_close, memory);
    atomic_store(&current_ring, ring);
    errno = saved_errno;
    return ring;
}

/* Most children go straight on to exec, so the new ring waits until it is needed. */
static void leave_ring_to_parent(void)
{
    atomic_store(&forked, agent_is_connected());
    atomic_store(&current_ring, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, leave_ring_to_parent);
}

bool agent_connect(const char *address, const char *runtime)
{
    if (!address || strlen(address) >= sizeof hello.address || strlen(runtime) >= sizeof hello.runtime)
        return false;
    hello = (struct agent_hello){.version = AGENT_VERSION};
    memcpy(hello.address, address, strlen(address) + 1);
    memcpy(hello.runtime, runtime, strlen(runtime) + 1);
    return open_ring() != NULL;
}

bool agent_is_connected(void)
{
    struct agent_ring *ring = atomic_load(&current_ring);
    return ring ? !atomic_load_explicit(&ring->closed, memory_order_relaxed) : atomic_load(&forked);
}

uint64_t agent_now_ns(void)
{
    long now[2] = {0};
    syscall(SYS_CLOCK, CLOCK_BOOTTIME, now);
    return (uint64_t)now[0] * MTP_SECOND + (uint64_t)now[1];
}

static bool reserve(struct agent_ring *ring, uint32_t size, uint32_t *position)
{
    for (;;) {
        /* The tail first, so that it cannot be ahead of the head that we see. */
        uint32_t tail = atomic_load(&ring->tail);
        *position = atomic_load(&ring->head);
        if (*position - tail > AGENT_RING_BYTES - size) {
            if (tail == atomic_load(&ring->tail))
                return false;
        } else if (atomic_compare_exchange_weak(&ring->head, position, *position + size)) {
            return true;
        }
    }
}

static uint32_t put(struct agent_ring *ring, uint32_t position, const void *data, uint32_t size)
{
    if (size) {
        uint32_t first = agent_before_wrap(position, size);
        memcpy(&ring->bytes[position % AGENT_RING_BYTES], data, first);
        memcpy(ring->bytes, (const char *)data + first, size - first);
    }
    return position + size;
}

bool agent_send(const struct agent_message *message)
{
    struct agent_ring *ring = atomic_load(&current_ring);
    if (!ring && atomic_exchange(&forked, false))
        ring = open_ring();
    if (!ring || !agent_is_connected())
        return false;
    size_t text_size = message->text ? strlen(message->text) : 0;
    uint64_t size = sizeof(struct agent_record) + (uint64_t)message->value_count * sizeof(uint64_t) +
                    text_size + message->data_size;
    struct agent_record record = {.size = (uint32_t)(size + 7) & ~7U,
                                  .kind = message->kind,
                                  .tid = (uint32_t)syscall(SYS_gettid),
                                  .value_count = (uint32_t)message->value_count,
                                  .text_size = (uint32_t)text_size,
                                  .data_size = (uint32_t)message->data_size,
                                  .time_ns = message->time_ns ? message->time_ns : agent_now_ns()};
    uint32_t start;
    if (size > AGENT_MAX_RECORD || !reserve(ring, record.size, &start)) {
        atomic_fetch_add(&ring->lost, 1);
        return false;
    }
    /* The size goes first, so that the reader can step over a record whose writer died. */
    atomic_store_explicit(agent_first_word(ring, start), record.size, memory_order_relaxed);
    uint32_t rest = offsetof(struct agent_record, kind);
    uint32_t position = put(ring, start + rest, (char *)&record + rest, sizeof record - rest);
    position = put(ring, position, message->values, record.value_count * sizeof(uint64_t));
    position = put(ring, position, message->text, record.text_size);
    put(ring, position, message->data, record.data_size);
    atomic_store_explicit(agent_first_word(ring, start), record.size | AGENT_COMPLETE, memory_order_release);
    return true;
}
