#include "os/socket.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

socklen_t mtp_socket_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    mtp_copy(address->sun_path + 1, sizeof address->sun_path - 1, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static int fail(int fd)
{
    int rc = -errno;
    mtp_close(&fd);
    return rc;
}

static bool set_timeouts(int fd, uint64_t timeout_ns)
{
    struct timespec span = mtp_timespec(timeout_ns);
    struct timeval timeout = {.tv_sec = span.tv_sec, .tv_usec = span.tv_nsec / 1000};
    return !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) &&
           !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

static int identify_peer(int fd, struct ucred *peer)
{
    socklen_t size = sizeof *peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) ? fail(fd) : fd;
}

int mtp_socket_listen(const char *name)
{
    struct sockaddr_un address;
    socklen_t length = mtp_socket_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, length) || listen(fd, SOMAXCONN))
        return fail(fd);
    return fd;
}

int mtp_invitation_make(struct mtp_invitation *invitation, struct mtp_error *err)
{
    uint64_t random[3];
    int rc = mtp_read_random(random, sizeof random);
    if (rc)
        return mtp_fail_errno(err, rc, "cannot read /dev/urandom");
    snprintf(invitation->name, sizeof invitation->name, "memtraffic-%016" PRIx64, random[0]);
    snprintf(invitation->key, sizeof invitation->key, "%016" PRIx64 "%016" PRIx64, random[1], random[2]);
    return 0;
}

int mtp_socket_accept(int listener, uint64_t timeout_ns, struct ucred *peer)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    return fd < 0 || !set_timeouts(fd, timeout_ns) ? fail(fd) : identify_peer(fd, peer);
}

int mtp_socket_send(int socket, const void *message, size_t size, int fd, int flags)
{
    union mtp_one_descriptor control = {
        .header = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    struct iovec data = {.iov_base = (void *)message, .iov_len = size};
    struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
    if (fd >= 0) {
        memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
    }
    while (sendmsg(socket, &header, flags | MSG_NOSIGNAL) < 0)
        if (errno != EINTR)
            return -errno;
    return 0;
}

ssize_t mtp_socket_receive_any(int socket, void *message, size_t size, int *fd, int flags)
{
    union mtp_one_descriptor control = {0};
    struct iovec data = {.iov_base = message, .iov_len = size};
    struct msghdr header = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_LEN(sizeof *fd)};
    *fd = -1;
    ssize_t length;
    while ((length = recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC | MSG_TRUNC)) < 0)
        if (errno != EINTR)
            return -errno;
    if (control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len >= CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return length;
}

int mtp_socket_receive(int socket, void *message, size_t size, int flags)
{
    int fd;
    ssize_t length = mtp_socket_receive_any(socket, message, size, &fd, flags);
    mtp_close(&fd);
    return length < 0 ? (int)length : (size_t)length == size ? 0 : length == 0 ? -EPIPE : -EPROTO;
}

int mtp_socket_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ? -errno : 0;
}

int mtp_socket_await_text(int socket, char *text, size_t size, uint64_t deadline_ns)
{
    for (;;) {
        ssize_t length = recv(socket, text, size - 1, MSG_DONTWAIT);
        if (length > 0) {
            text[length] = '\0';
            return 0;
        }
        if (length == 0 || (errno != EAGAIN && errno != EINTR))
            return length == 0 ? -EPIPE : -errno;
        uint64_t left_ns = mtp_rise(mtp_now_ns(), deadline_ns);
        if (left_ns == 0)
            return -ETIMEDOUT;
        poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, (int)(left_ns / MTP_MILLISECOND) + 1);
    }
}

void mtp_socket_hang_up(int *socket)
{
    shutdown(*socket, SHUT_RDWR);
    mtp_close(socket);
}
