#include "link/server.h"

#include "link/kernel.h"
#include "link/namespaces.h"
#include "link/version1.h"
#include "os/file.h"
#include "os/socket.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SEND_TIMEOUT_NS (5 * MTP_SECOND)
#define HELLO_PATIENCE_NS (10 * MTP_SECOND)
/* A record that stays half written for this long, while others pile up behind it, has lost its writer. */
#define ABANDONED_AFTER_NS (2 * MTP_SECOND)
enum {
    CALLS_PER_TURN = 64
};

struct mtp_link {
    int socket; /* until the hello has come, or while a program of version 1 keeps it; then -1 */
    uint32_t number;
    bool is_recorder;
    struct mtp_namespaces namespaces;
    struct mtp_ring ring;
    struct mtp_version1 *version1; /* in place of the ring */
    uint32_t lost;                 /* of its own count, what has been passed on */
    uint64_t made_ns, moved_ns, next_look_ns;
};

int mtp_link_server_open(struct mtp_link_server *server, const char *address, struct mtp_error *err)
{
    struct mtp_invitation invitation;
    int rc = address ? 0 : mtp_invitation_make(&invitation, err);
    if (rc)
        return rc;
    size_t name_length = address ? strcspn(address, ":/") : 0;
    if (address && (name_length >= sizeof invitation.name || !address[name_length] ||
                    strlen(address + name_length + 1) >= sizeof invitation.key))
        return mtp_fail(err, MTP_E_INVALID, "an address is SOCKET/KEY, of at most %zu and %zu bytes",
                        sizeof invitation.name - 1, sizeof invitation.key - 1);
    if (address) {
        mtp_copy(invitation.name, name_length + 1, address);
        mtp_copy(invitation.key, sizeof invitation.key, address + name_length + 1);
    }
    server->listener = mtp_socket_listen(invitation.name);
    if (server->listener < 0)
        return mtp_fail_errno(err, server->listener, "cannot open the socket for markers and recorders");
    server->listening = true;
    snprintf(server->address, sizeof server->address, "%s:%s", invitation.name, invitation.key);
    return 0;
}

static bool is_linked(const struct mtp_link *link)
{
    return link->ring.memory || link->version1;
}

size_t mtp_link_server_watch(const struct mtp_link_server *server, struct pollfd *fds)
{
    size_t count = 0;
    for (size_t i = 0; i < server->link_count; i++)
        if (server->links[i].socket >= 0)
            fds[count++] = (struct pollfd){.fd = server->links[i].socket, .events = POLLIN};
    if (server->listening)
        fds[count++] = (struct pollfd){.fd = server->listener, .events = POLLIN};
    return count;
}

uint64_t mtp_link_server_due_ns(const struct mtp_link_server *server)
{
    return server->link_count || server->exchange.exchange ? server->due_ns : UINT64_MAX;
}

static void pass_on(const struct mtp_link_server *server, const struct mtp_link *link,
                    const struct mtp_record *record)
{
    if (server->readers.take_record)
        server->readers.take_record(server->readers.record_user, link->namespaces.pid, record);
}

/* A count of 0 is one that is not known. */
static void report_loss(const struct mtp_link_server *server, const struct mtp_link *link, uint64_t count)
{
    if (link->is_recorder)
        pass_on(server, link, &(struct mtp_record){MTP_RECORD_LOST, mtp_now_ns(), &count, 1, ""});
    else
        server->readers.take_marker(server->readers.marker_user, NULL, NULL);
}

/* Memory that could shrink would let the program kill us with SIGBUS. */
static bool map_ring(int fd, struct mtp_ring *ring)
{
    struct stat status;
    int seals = fd < 0 ? -1 : fcntl(fd, MTP_GET_SEALS);
    if (seals < 0 || !(seals & MTP_SEAL_SHRINK) || fstat(fd, &status))
        return false;
    uint64_t size = (uint64_t)status.st_size - sizeof *ring->memory;
    if (size < MTP_RING_LEAST_BYTES || size > MTP_RING_MOST_BYTES || (size & (size - 1)))
        return false;
    *ring = (struct mtp_ring){mtp_kernel_map((size_t)status.st_size, fd), (uint32_t)size};
    return ring->memory != NULL;
}

/* A program with no room for the descriptors hangs up, and asks us to read instead. */
static void send_welcome(struct mtp_link_server *server, int socket)
{
    const struct mtp_link_welcome *welcome = &server->totals.welcome;
    int rc = mtp_exchange_start(&server->exchange, &server->totals)
                 ? mtp_socket_send(socket, welcome, sizeof *welcome, server->exchange.fd, 0)
                 : -ENOMEM;
    for (uint32_t i = 0; rc == 0 && i < welcome->group_count; i++) {
        const struct mtp_direct_group *group = &server->totals.groups[i];
        rc = mtp_socket_send(socket, group, sizeof *group, group->fd, 0);
    }
    if (rc == 0 && welcome->kgsl.count)
        mtp_socket_send(socket, "", 1, welcome->kgsl.fd, 0);
}

static void admit(struct mtp_link_server *server, struct mtp_link *link, struct mtp_link_hello *hello, int fd)
{
    link->is_recorder = hello->runtime[0];
    link->namespaces = mtp_namespaces_of(link->namespaces.pid, hello);
    if (!map_ring(fd, &link->ring))
        return;
    hello->runtime[sizeof hello->runtime - 1] = '\0';
    if (link->is_recorder)
        pass_on(server, link,
                &(struct mtp_record){MTP_RECORD_JOINED,
                                     mtp_namespaces_time(&link->namespaces, hello->boottime_ns),
                                     .text = hello->runtime});
    if (link->is_recorder && !server->readers.take_record)
        link->ring.memory->closed = 1;
    if (hello->wants_welcome)
        send_welcome(server, link->socket);
}

static void greet(struct mtp_link_server *server, struct mtp_link *link)
{
    struct mtp_link_hello hello = {0};
    int fd;
    ssize_t length = mtp_socket_receive_any(link->socket, &hello, sizeof hello, &fd, MSG_DONTWAIT);
    if (length == -EAGAIN && mtp_now_ns() - link->made_ns < HELLO_PATIENCE_NS)
        return;
    /* A call with nothing to say only wakes us. */
    bool invited = length > 0 && !strncmp(hello.key, strchr(server->address, ':') + 1, sizeof hello.key);
    if (invited && hello.version == MTP_LINK_VERSION && length == sizeof hello) {
        admit(server, link, &hello, fd);
    } else if (invited && hello.version == 1 && mtp_exchange_start(&server->exchange, &server->totals)) {
        link->namespaces = mtp_namespaces_from_proc(link->namespaces.pid);
        link->version1 = mtp_version1_welcome(link->socket, &server->totals);
    }
    mtp_close(&fd);
    if (!link->version1)
        mtp_close(&link->socket);
    if (!is_linked(link) && (invited || (length < 0 && length != -EAGAIN && length != -ECONNRESET)))
        report_loss(server, link, 0);
}

static bool take_marker(const struct mtp_link_server *server, struct mtp_link *link,
                        const struct mtp_record *record)
{
    if (record->value_count != MTP_MARKER_WORDS + server->totals.welcome.total_count ||
        strlen(record->text) > MTP_MAX_REGION_NAME)
        return false;
    struct mtp_marker *marker = (struct mtp_marker *)record->values;
    marker->thread = (uint64_t)link->number << 32 | (uint32_t)marker->tid;
    marker->before_ns = mtp_namespaces_time(&link->namespaces, marker->before_ns);
    marker->after_ns = mtp_namespaces_time(&link->namespaces, marker->after_ns);
    if (!marker->pid) {
        marker->pid = link->namespaces.pid;
        marker->tid = mtp_namespaces_tid(&link->namespaces, marker->tid, false);
    }
    server->readers.take_marker(server->readers.marker_user, marker, record->text);
    return true;
}

static bool take(const struct mtp_link_server *server, struct mtp_link *link, struct mtp_record *record)
{
    if (record->kind == MTP_RECORD_MARKER)
        return take_marker(server, link, record);
    record->tid = mtp_namespaces_tid(&link->namespaces, record->tid, record->kind == MTP_RECORD_THREAD);
    record->time_ns = mtp_namespaces_time(&link->namespaces, record->time_ns);
    size_t time_at = record->kind == MTP_RECORD_GC ? 0 : record->kind == MTP_RECORD_MOVE ? 2 : SIZE_MAX;
    if (time_at < record->value_count)
        ((uint64_t *)record->values)[time_at] =
            mtp_namespaces_time(&link->namespaces, record->values[time_at]);
    if (record->kind != MTP_RECORD_THREAD)
        pass_on(server, link, record);
    return true;
}

/* Reads at most about one ring's worth. False if nothing more can come. */
static bool drain(const struct mtp_link_server *server, struct mtp_link *link, bool last, uint64_t now_ns)
{
    static uint64_t copy[MTP_MAX_RECORD / sizeof(uint64_t)];
    enum mtp_ring_outcome outcome;
    uint64_t dropped = 0;
    uint32_t start = link->ring.tail;
    size_t count = 0;
    do {
        struct mtp_record record;
        outcome = link->version1 ? mtp_version1_read(link->version1, last, copy, &record)
                                 : mtp_ring_read(&link->ring, last, copy, &record);
        dropped +=
            outcome == MTP_RING_SKIPPED || (outcome == MTP_RING_RECORD && !take(server, link, &record));
    } while ((outcome == MTP_RING_RECORD || outcome == MTP_RING_SKIPPED) &&
             ++count < MTP_RING_MOST_BYTES / 8 && link->ring.tail - start <= link->ring.size);
    if (!link->version1)
        mtp_ring_release(&link->ring);
    if (count || outcome == MTP_RING_EMPTY)
        link->moved_ns = now_ns;
    uint32_t lost = link->version1 ? mtp_version1_lost(link->version1) : link->ring.memory->lost;
    dropped += lost - link->lost;
    link->lost = lost;
    if (dropped || outcome == MTP_RING_BROKEN)
        report_loss(server, link, outcome == MTP_RING_BROKEN ? 0 : dropped);
    return outcome != MTP_RING_BROKEN && !last;
}

static bool is_wedged(const struct mtp_link *link, uint64_t now_ns)
{
    return link->ring.memory && now_ns - link->moved_ns > ABANDONED_AFTER_NS &&
           link->ring.memory->head - link->ring.tail > link->ring.size / 2;
}

/* Looks less often as the process gets older. SELinux may log a signal, so /proc is asked first. */
static bool has_gone(struct mtp_link *link, uint64_t now_ns)
{
    pid_t pid = link->namespaces.pid;
    if (now_ns < link->next_look_ns || pid == 0)
        return false;
    link->next_look_ns = now_ns + MTP_MIN(MTP_SECOND, (now_ns - link->made_ns) / 4);
    return !mtp_exists("/proc/%d", pid) && kill(pid, 0) && errno == ESRCH;
}

/* False if the link is over. */
static bool serve_link(struct mtp_link_server *server, struct mtp_link *link, bool last, uint64_t now_ns)
{
    if (!is_linked(link))
        greet(server, link);
    if (!is_linked(link))
        return link->socket >= 0 && !last;
    bool wedged = is_wedged(link, now_ns);
    if (!drain(server, link, last || has_gone(link, now_ns), now_ns))
        return false;
    if (wedged && is_wedged(link, now_ns)) {
        report_loss(server, link, 0);
        return drain(server, link, true, now_ns);
    }
    int rc = link->version1 && link->socket >= 0 ? mtp_version1_answer(link->version1, link->socket) : 0;
    if (rc)
        mtp_close(&link->socket);
    if (rc && rc != -EPIPE)
        report_loss(server, link, 0);
    return true;
}

static void end_link(struct mtp_link *link)
{
    mtp_close(&link->socket);
    mtp_version1_close(link->version1);
    mtp_namespaces_free(&link->namespaces);
    if (!link->ring.memory)
        return;
    link->ring.memory->closed = 1;
    munmap(link->ring.memory, sizeof *link->ring.memory + link->ring.size);
}

static void stop_listening(struct mtp_link_server *server)
{
    if (server->listening)
        mtp_close(&server->listener);
    server->listening = false;
}

/* False when there is no other caller. */
static bool accept_call(struct mtp_link_server *server, bool last, uint64_t now_ns)
{
    struct ucred peer;
    int fd = server->listening ? mtp_socket_accept(server->listener, SEND_TIMEOUT_NS, &peer) : -EAGAIN;
    if (fd == -EAGAIN || fd == -EINTR)
        return fd == -EINTR;
    struct mtp_link link = {fd, ++server->links_made, .made_ns = now_ns, .moved_ns = now_ns};
    if (fd < 0) {
        /* The call stays queued and would wake us for ever. */
        stop_listening(server);
        report_loss(server, &link, 0);
        return false;
    }
    link.namespaces.pid = peer.pid;
    if (serve_link(server, &link, last, now_ns)) {
        struct mtp_link *links = server->link_count < MTP_MAX_LINKS
                                     ? mtp_grow(server->links, server->link_count, sizeof link)
                                     : NULL;
        if (links) {
            server->links = links;
            links[server->link_count++] = link;
            return true;
        }
        report_loss(server, &link, 0);
    }
    end_link(&link);
    return true;
}

static void serve_all(struct mtp_link_server *server, bool called, bool last, uint64_t now_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < server->link_count; i++) {
        if (serve_link(server, &server->links[i], last, now_ns))
            server->links[kept++] = server->links[i];
        else
            end_link(&server->links[i]);
    }
    server->link_count = kept;
    /* A forked child does not wait for us, so at the end its call may still be queued. */
    for (int turn = 0; called && turn < (last ? SOMAXCONN : CALLS_PER_TURN); turn++)
        called = accept_call(server, last, now_ns);
    const struct mtp_link_exchange *exchange = server->exchange.exchange;
    if (exchange && exchange->lost != server->lost_in_exchange) {
        server->lost_in_exchange = exchange->lost;
        report_loss(server, &(struct mtp_link){0}, 0);
    }
    server->due_ns = now_ns + MTP_LINK_PERIOD_NS;
}

void mtp_link_server_serve(struct mtp_link_server *server, const struct pollfd *fds, size_t count)
{
    bool ready = false;
    for (size_t i = 0; i < count; i++)
        ready |= fds[i].revents != 0;
    uint64_t due_ns = mtp_link_server_due_ns(server);
    if (!ready && due_ns == UINT64_MAX)
        return;
    uint64_t now_ns = mtp_now_ns();
    if (ready || now_ns >= due_ns)
        serve_all(server, server->listening && fds[count - 1].revents, false, now_ns);
}

void mtp_link_server_close(struct mtp_link_server *server)
{
    if (server->readers.take_marker)
        serve_all(server, true, true, mtp_now_ns());
    stop_listening(server);
    mtp_exchange_stop(&server->exchange);
    free(server->links);
    server->links = NULL;
}
