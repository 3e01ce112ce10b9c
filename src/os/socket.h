/* Local message sockets in the abstract namespace, which leave no file behind. Negative errno on failure. */
#ifndef MTP_OS_SOCKET_H
#define MTP_OS_SOCKET_H

#include "os/error.h"

#include <sys/socket.h>
#include <sys/un.h>

/* Returns its length. */
socklen_t mtp_socket_address(const char *name, struct sockaddr_un *address);

/* The control data of a message that carries a descriptor. */
union mtp_one_descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

/* The listener does not block. */
int mtp_socket_listen(const char *name);

/* Anyone can see a socket's name, so those who are invited prove it with the key. */
struct mtp_invitation {
    char name[60], key[33];
};

int mtp_invitation_make(struct mtp_invitation *invitation, struct mtp_error *err);

/* A send or receive on it gives up after `timeout_ns`. `peer` is who is at the other end. */
int mtp_socket_accept(int listener, uint64_t timeout_ns, struct ucred *peer);

/* One message, with a descriptor unless `fd` is negative. `flags` are those of send(). */
int mtp_socket_send(int socket, const void *message, size_t size, int fd, int flags);
/* One message of exactly `size` bytes. -EPIPE once the peer has gone. */
int mtp_socket_receive(int socket, void *message, size_t size, int flags);
/* One message of any length, cut to `size`, with the descriptor that it carries or -1. Returns its whole
 * length, which is 0 once the peer has gone. */
ssize_t mtp_socket_receive_any(int socket, void *message, size_t size, int *fd, int flags);

int mtp_socket_pair(int ends[2]);
/* One message of any length, as a string. -ETIMEDOUT at `deadline_ns`, and -EPIPE once the peer has gone. */
int mtp_socket_await_text(int socket, char *text, size_t size, uint64_t deadline_ns);
/* Closes it, and the peer notices even if a forked child holds a copy. */
void mtp_socket_hang_up(int *socket);

#endif
