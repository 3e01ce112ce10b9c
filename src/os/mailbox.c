#include "os/mailbox.h"

#include "os/file.h"
#include "os/socket.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    MOST_RINGS = 1024 /* more than the kernel queues, so only a flood is cut off */
};

int mtp_mailbox_open(const char *name)
{
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (!name || !bind(fd, (struct sockaddr *)&address, mtp_socket_address(name, &address))))
        return fd;
    int rc = -errno;
    mtp_close(&fd);
    return rc;
}

bool mtp_mailbox_find(int sender, const char *name, bool ring)
{
    struct sockaddr_un address;
    if (sender < 0 || connect(sender, (struct sockaddr *)&address, mtp_socket_address(name, &address)))
        return false;
    if (ring) /* if its queue is full, it has been rung already */
        send(sender, "", 1, MSG_NOSIGNAL);
    return true;
}

bool mtp_mailbox_empty(int mailbox)
{
    int rings = 0;
    while (mailbox >= 0 && rings < MOST_RINGS && recv(mailbox, &(char){0}, 1, 0) >= 0)
        rings++;
    return rings > 0;
}

uint64_t mtp_file_identity(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : (uint64_t)status.st_dev << 40 ^ status.st_ino;
}
