#include "core/regions/link.h"

#include "core/regions/levels.h"
#include "core/regions/protocol.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/socket.h"
#include "os/text.h"
#include "sources/model/dump_request.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    DRAIN_EVERY = MTP_RING_SLOTS / 2,
    /* Out of the way of a program that closes all its descriptors and then opens files of its own. */
    LOWEST_FD = 512,
};
#define PATIENCE_NS (30 * MTP_SECOND)

static struct link {
    int socket;
    pthread_mutex_t asking;
    struct mtp_welcome welcome;
    struct mtp_ring *ring;
    struct mtp_direct_group *groups;
    struct mtp_direct_plan direct;
} link_state = {.socket = -1, .asking = PTHREAD_MUTEX_INITIALIZER};

static int move_aside(int fd)
{
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_FD);
    if (moved < 0)
        return fd;
    close(fd);
    return moved;
}

static void close_link(struct link *link)
{
    for (uint32_t i = 0; i < link->direct.group_count; i++)
        close(link->groups[i].fd);
    free(link->groups);
    if (link->ring)
        munmap(link->ring, sizeof *link->ring);
    mtp_close(&link->socket);
    *link = (struct link){.socket = -1, .asking = PTHREAD_MUTEX_INITIALIZER};
}

void mtp_link_forget_parent(void)
{
    close_link(&link_state);
}

static bool say_hello(struct link *link, const char *address)
{
    char name[128];
    mtp_copy(name, sizeof name, address);
    char *token = strchr(name, ':');
    if (!token || strlen(token + 1) != MTP_TOKEN_LENGTH)
        return false;
    *token++ = '\0';
    struct ucred peer;
    int fd = mtp_socket_connect(name, PATIENCE_NS, &peer);
    if (fd < 0)
        return false;
    link->socket = move_aside(fd);
    struct mtp_hello hello = {.version = MTP_LINK_VERSION};
    memcpy(hello.token, token, sizeof hello.token);
    return (peer.uid == 0 || peer.uid == geteuid()) &&
           mtp_socket_send(link->socket, &hello, sizeof hello, -1, 0) == 0;
}

static bool take_welcome(struct link *link)
{
    struct mtp_welcome *welcome = &link->welcome;
    int ring_fd;
    if (mtp_socket_receive(link->socket, welcome, sizeof *welcome, &ring_fd, 0))
        return false;
    void *ring = mmap(NULL, sizeof *link->ring, PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd, 0);
    close(ring_fd);
    link->ring = ring == MAP_FAILED ? NULL : ring;
    return link->ring && welcome->version == MTP_LINK_VERSION && welcome->row_count <= MTP_MAX_ROWS &&
           welcome->first_direct_row <= welcome->row_count &&
           welcome->direct_row_count <= welcome->row_count - welcome->first_direct_row &&
           welcome->group_count <= MTP_MAX_LINK_GROUPS;
}

static bool take_groups(struct link *link)
{
    const struct mtp_welcome *welcome = &link->welcome;
    link->groups = calloc(welcome->group_count + 1, sizeof *link->groups);
    link->direct =
        (struct mtp_direct_plan){link->groups, 0, welcome->first_direct_row, welcome->direct_row_count};
    while (link->groups && link->direct.group_count < welcome->group_count) {
        struct mtp_direct_group *group = &link->groups[link->direct.group_count];
        int fd;
        if (mtp_socket_receive(link->socket, group, sizeof *group, &fd, 0))
            return false;
        group->fd = move_aside(fd);
        link->direct.group_count++;
        if (group->member_count > MTP_MAX_DIRECT_MEMBERS)
            return false;
    }
    return link->groups != NULL;
}

bool mtp_link_connect(void)
{
    struct link *link = &link_state;
    const char *address = getauxval(AT_SECURE) ? NULL : getenv(MTP_LINK_VARIABLE);
    if (address && say_hello(link, address) && take_welcome(link) && take_groups(link))
        return true;
    if (link->ring)
        link->ring->dropped++;
    close_link(link);
    return false;
}

static bool ask_for_levels(struct link *link, struct mtp_marker_event *event)
{
    struct mtp_served_reply reply;
    pthread_mutex_lock(&link->asking);
    if (link->welcome.under_model)
        mtp_model_request_dump();
    int rc = mtp_socket_send(link->socket, &(char){MTP_LINK_READ}, 1, -1, 0);
    if (rc == 0)
        rc = mtp_socket_receive(link->socket, &reply, sizeof reply, NULL, 0);
    /* A reply that came after all would be taken for the next one. */
    if (rc)
        shutdown(link->socket, SHUT_RDWR);
    pthread_mutex_unlock(&link->asking);
    if (rc)
        return false;
    for (uint32_t row = 0; row < link->welcome.row_count; row++) {
        if (!((reply.read_rows & link->welcome.served_rows) >> row & 1))
            continue;
        event->levels[row] = (struct mtp_level){0};
        memcpy(event->levels[row].bytes, reply.bytes[row], sizeof reply.bytes[row]);
        event->read_rows |= 1U << row;
    }
    return true;
}

static bool ask_to_drain(const struct link *link)
{
    int rc = mtp_socket_send(link->socket, &(char){MTP_LINK_DRAIN}, 1, -1, MSG_DONTWAIT);
    return rc == 0 || rc == -EAGAIN;
}

/* Waiting for room slows the program, but dropping the event would make the figures wrong. */
static bool send_event(const struct link *link, const struct mtp_marker_event *event)
{
    uint32_t number;
    while (!mtp_ring_push(link->ring, event, link->welcome.row_count, &number)) {
        if (mtp_now_ns() - event->after_ns > PATIENCE_NS || !ask_to_drain(link))
            return false;
        mtp_sleep_ns(100 * MTP_MICROSECOND);
    }
    return number % DRAIN_EVERY != 0 || ask_to_drain(link);
}

bool mtp_link_report(struct mtp_marker_event *event)
{
    struct link *link = &link_state;
    bool served = link->welcome.served_rows != 0;
    bool linked = true;
    event->read_rows = 0;
    event->before_ns = mtp_now_ns();
    /* The CPU is read on the inside, so that it does not count the asking. */
    if (served && !event->ends)
        linked = ask_for_levels(link, event);
    mtp_read_direct_levels(&link->direct, event);
    if (served && event->ends)
        linked = ask_for_levels(link, event);
    event->after_ns = mtp_now_ns();
    if (linked && send_event(link, event))
        return true;
    link->ring->dropped++;
    return false;
}
