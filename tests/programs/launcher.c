/* Starts a program under the simulator: launcher SOCKET_FD PROGRAM [ARG...]
 * The supervisor sends a seccomp filter over the socket and gets the filter's listener back. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The filter lets through a sendmsg with this unused fourth argument: nobody is listening yet. */
#define HANDOVER_MARK 0x73696d21L
/* From Linux 5.19: a signal no longer interrupts a call that the supervisor has begun to serve. */
#define WAIT_KILLABLE_RECV (1UL << 5)

static int install_filter(int channel)
{
    static struct sock_filter code[BPF_MAXINSNS];
    ssize_t size = recv(channel, code, sizeof code, 0);
    if (size <= 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return -1;
    struct sock_fprog filter = {.len = (unsigned short)((size_t)size / sizeof code[0]), .filter = code};
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE_RECV, &filter);
    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
    return (int)listener;
}

static int hand_over(int channel, int listener)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control;
    memset(&control, 0, sizeof control);
    char byte = 0;
    struct iovec data = {.iov_base = &byte, .iov_len = 1};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(sizeof(int));
    memcpy(CMSG_DATA(&control.header), &listener, sizeof listener);
    return syscall(SYS_sendmsg, channel, &message, 0, HANDOVER_MARK) == 1 ? 0 : -1;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: launcher SOCKET_FD PROGRAM [ARG...]\n", stderr);
        return 2;
    }
    int channel = (int)strtol(argv[1], NULL, 10);
    /* With no supervisor every trapped call fails, and a program may retry for ever. */
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    /* Streaming is observed page by page, which a huge page would blur. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    int listener = install_filter(channel);
    if (listener < 0 || hand_over(channel, listener) != 0) {
        perror("launcher: seccomp user notification");
        return 125;
    }
    close(listener);
    close(channel);
    execv(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
