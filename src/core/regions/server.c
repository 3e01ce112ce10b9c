#include "core/regions/server.h"

#include "core/regions/levels.h"
#include "core/regions/protocol.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/socket.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From linux/memfd.h and linux/fcntl.h, which older C libraries do not pass on. */
enum {
    MEMFD_CLOEXEC_AND_SEALABLE = 3,
    ADD_SEALS = 1033,
    SEAL_SIZE_AND_SEALS = 7,
};
enum {
    REQUESTS_PER_TURN = 64
};
#define SEND_TIMEOUT_NS (5 * MTP_SECOND)

struct mtp_marked_process {
    int socket; /* -1 once it has hung up. It may have closed its descriptors and still be marking */
    pid_t pid;
    struct mtp_ring *ring; /* NULL until it has said hello */
    uint32_t position;
};

static const char *token_of(const struct mtp_region_server *server)
{
    return strchr(server->variable, ':') + 1;
}

int mtp_region_server_open(struct mtp_region_server *server, struct mtp_error *err)
{
    struct mtp_invitation invitation;
    _Static_assert(sizeof invitation.key == MTP_TOKEN_LENGTH + 1, "the key is the link's token");
    *server =
        (struct mtp_region_server){.listener = mtp_socket_listen_privately(&invitation, "regions", err)};
    if (server->listener < 0)
        return server->listener;
    snprintf(server->variable, sizeof server->variable, MTP_LINK_VARIABLE "=%s:%s", invitation.name,
             invitation.key);
    return 0;
}

size_t mtp_region_server_watch(const struct mtp_region_server *server, struct pollfd *fds)
{
    for (size_t i = 0; i < server->process_count; i++)
        fds[i] = (struct pollfd){.fd = server->processes[i].socket, .events = POLLIN};
    fds[server->process_count] = (struct pollfd){.fd = server->listener, .events = POLLIN};
    return server->process_count + 1;
}

static void accept_process(struct mtp_region_server *server)
{
    struct ucred peer;
    int fd = mtp_socket_accept(server->listener, SEND_TIMEOUT_NS, &peer);
    if (fd == -EAGAIN || fd == -EINTR)
        return;
    if (fd < 0) {
        /* The call stays queued and would wake us for ever. */
        mtp_close(&server->listener);
        server->turned_away++;
        return;
    }
    /* Root's command may drop its privileges; the token still proves where it came from. */
    bool stranger = peer.uid != geteuid() && geteuid() != 0;
    struct mtp_marked_process *processes =
        stranger || server->process_count == MTP_MAX_MARKED_PROCESSES
            ? NULL
            : mtp_grow(server->processes, server->process_count, sizeof *processes);
    if (!processes) {
        server->turned_away += !stranger;
        close(fd);
        return;
    }
    server->processes = processes;
    processes[server->process_count++] = (struct mtp_marked_process){.socket = fd, .pid = peer.pid};
}

/* Sealed, because a program that shrank the file could crash us. */
static int make_ring(struct mtp_ring **ring)
{
    int fd = (int)syscall(SYS_memfd_create, "memtraffic-regions", MEMFD_CLOEXEC_AND_SEALABLE);
    void *memory = MAP_FAILED;
    if (fd >= 0 && ftruncate(fd, sizeof **ring) == 0 && fcntl(fd, ADD_SEALS, SEAL_SIZE_AND_SEALS) == 0)
        memory = mmap(NULL, sizeof **ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        mtp_close(&fd);
    else
        *ring = memory;
    return fd;
}

static bool send_welcome(struct mtp_session *session, struct mtp_marked_process *process)
{
    struct mtp_row_kinds kinds = mtp_classify_rows(session);
    const struct mtp_source *first = mtp_session_source(session, 0);
    struct mtp_welcome welcome = {
        .version = MTP_LINK_VERSION,
        .row_count = (uint32_t)mtp_session_source_count(session),
        .served_rows = kinds.served_rows,
        .first_direct_row = kinds.direct.first_row,
        .direct_row_count = kinds.direct.row_count,
        .group_count = kinds.direct.group_count,
        .under_model = first && first->command,
    };
    int ring_fd = make_ring(&process->ring);
    bool sent = ring_fd >= 0 && mtp_socket_send(process->socket, &welcome, sizeof welcome, ring_fd, 0) == 0;
    mtp_close(&ring_fd);
    for (const struct mtp_direct_group *group = kinds.direct.groups; sent && welcome.group_count-- > 0;
         group++)
        sent = mtp_socket_send(process->socket, group, sizeof *group, group->fd, 0) == 0;
    return sent;
}

static bool greet(struct mtp_region_server *server, struct mtp_marked_process *process)
{
    struct mtp_hello hello;
    int rc = mtp_socket_receive(process->socket, &hello, sizeof hello, NULL, MSG_DONTWAIT);
    if (rc == -EAGAIN)
        return true;
    if (rc == -EPIPE || rc == -EPROTO ||
        (rc == 0 && memcmp(hello.token, token_of(server), sizeof hello.token) != 0))
        return false;
    bool welcomed =
        rc == 0 && hello.version == MTP_LINK_VERSION && send_welcome(server->ledger.session, process);
    server->turned_away += !welcomed;
    return welcomed;
}

static int send_levels(struct mtp_session *session, const struct mtp_marked_process *process)
{
    struct mtp_marker_event event = {0};
    mtp_read_served_levels(session, mtp_classify_rows(session).served_rows, &event);
    struct mtp_served_reply reply = {.read_rows = event.read_rows};
    for (size_t row = 0; row < MTP_MAX_ROWS; row++)
        memcpy(reply.bytes[row], event.levels[row].bytes, sizeof reply.bytes[row]);
    return mtp_socket_send(process->socket, &reply, sizeof reply, -1, MSG_DONTWAIT);
}

/* False once the process has gone, or makes no sense. */
static bool answer(struct mtp_region_server *server, const struct mtp_marked_process *process)
{
    int rc = 0;
    char request = MTP_LINK_DRAIN;
    for (int turn = 0; rc == 0 && request == MTP_LINK_DRAIN && turn < REQUESTS_PER_TURN; turn++)
        rc = mtp_socket_receive(process->socket, &request, 1, NULL, MSG_DONTWAIT);
    if (rc == 0 && request != MTP_LINK_DRAIN)
        rc = request == MTP_LINK_READ ? send_levels(server->ledger.session, process) : -EPROTO;
    bool left = rc == -EPIPE || rc == -ECONNRESET;
    server->turned_away += rc && rc != -EAGAIN && !left;
    return rc == 0 || rc == -EAGAIN;
}

static void drain(struct mtp_region_server *server, struct mtp_marked_process *process, bool last_time)
{
    struct mtp_marker_event event;
    size_t rows = mtp_session_source_count(server->ledger.session);
    for (size_t i = 0;
         i < MTP_RING_SLOTS && mtp_ring_pop(process->ring, &process->position, last_time, rows, &event);
         i++) {
        event.pid = process->pid;
        mtp_ledger_add(&server->ledger, &event);
    }
}

static void remove_process(struct mtp_region_server *server, struct mtp_marked_process *process)
{
    if (process->ring) {
        drain(server, process, true);
        server->ledger.lost += process->ring->dropped;
        munmap(process->ring, sizeof *process->ring);
    }
    mtp_close(&process->socket);
    *process = server->processes[--server->process_count];
}

void mtp_region_server_serve(struct mtp_region_server *server, const struct pollfd *fds, size_t count)
{
    /* Backwards, since a removal moves the last process into the gap. */
    for (size_t i = count - 1; i-- > 0;) {
        struct mtp_marked_process *process = &server->processes[i];
        if (fds[i].revents && !(process->ring ? answer(server, process) : greet(server, process)))
            mtp_close(&process->socket);
        if (process->socket < 0 && (!process->ring || (kill(process->pid, 0) && errno == ESRCH)))
            remove_process(server, process);
        else if (process->ring)
            drain(server, process, false);
    }
    if (fds[count - 1].revents)
        accept_process(server);
    mtp_ledger_catch_up(&server->ledger, false);
}

void mtp_region_server_hang_up(struct mtp_region_server *server)
{
    while (server->process_count)
        remove_process(server, &server->processes[server->process_count - 1]);
    mtp_close(&server->listener);
}

void mtp_region_server_close(struct mtp_region_server *server)
{
    mtp_region_server_hang_up(server);
    free(server->processes);
    mtp_ledger_clear(&server->ledger);
}
