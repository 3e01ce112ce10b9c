/* The protocol is that of OpenJDK's attachListener_linux.cpp. */
#include "sampling/hotspot_attach.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#define LISTENER_PATIENCE_NS (10 * MTP_SECOND)
#define RETRY_NS (10 * MTP_MILLISECOND)

enum {
    REPLY_PATIENCE_SECONDS = 120, /* the agent searches the whole heap first */
    MAX_MAPS_BYTES = 64 << 20,
    MAX_STATUS_BYTES = 1 << 20,
};

struct jvm {
    pid_t pid;
    long own_pid; /* as it sees itself, in a container */
    bool catches_quit;
};

/* OpenJ9 has a libjvm.so too, but would answer our signal with a dump. */
bool is_hotspot(pid_t pid)
{
    char *maps;
    if (mtp_read_file(&maps, MAX_MAPS_BYTES, "/proc/%d/maps", pid))
        return false;
    bool found = strstr(maps, "/libjvm.so") && !strstr(maps, "/libj9");
    free(maps);
    return found;
}

static struct jvm look_at(pid_t pid)
{
    struct jvm jvm = {pid, pid};
    char *status;
    if (mtp_read_file(&status, MAX_STATUS_BYTES, "/proc/%d/status", pid))
        return jvm;
    char *rest = status;
    for (const char *line; (line = mtp_next_item(&rest, "\n"));) {
        const char *last = strrchr(line, '\t');
        if (last && mtp_starts_with(line, "NSpid:"))
            jvm.own_pid = strtol(last, NULL, 10);
        if (last && mtp_starts_with(line, "SigCgt:"))
            jvm.catches_quit = strtoull(last, NULL, 16) >> (SIGQUIT - 1) & 1;
    }
    free(status);
    return jvm;
}

/* Anyone can make a socket of that name, so the peer is checked before it hears the recording's key. */
static int connect_to(const struct jvm *jvm)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/%d/root/tmp/.java_pid%ld", jvm->pid,
             jvm->own_pid);
    int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = REPLY_PATIENCE_SECONDS};
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (link < 0 || setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) ||
        setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) ||
        connect(link, (struct sockaddr *)&address, sizeof address) ||
        getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.pid != jvm->pid)
        mtp_close(&link);
    return link;
}

/* HotSpot starts to listen when it gets SIGQUIT and finds this file. */
static int wake_listener(const struct jvm *jvm, struct mtp_error *err)
{
    if (!jvm->catches_quit)
        return mtp_fail(err, MTP_E_UNAVAILABLE, "it is not ready for an agent, or runs with -Xrs");
    char trigger[80];
    snprintf(trigger, sizeof trigger, "/proc/%d/root/tmp/.attach_pid%ld", jvm->pid, jvm->own_pid);
    int file = open(trigger, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 && errno != EEXIST)
        return mtp_fail_errno(err, errno, "cannot create %s", trigger);
    int link = -1;
    uint64_t give_up_ns = kill(jvm->pid, SIGQUIT) ? 0 : mtp_now_ns() + LISTENER_PATIENCE_NS;
    while (mtp_now_ns() < give_up_ns && (link = connect_to(jvm)) < 0)
        mtp_sleep_ns(RETRY_NS);
    if (file >= 0)
        unlink(trigger);
    mtp_close(&file);
    return link >= 0 ? link
                     : mtp_fail(err, MTP_E_UNAVAILABLE,
                                "it does not answer: it is stopped, or another user's, or runs with "
                                "-XX:+DisableAttachMechanism");
}

/* The first line is the request's status, and the second the agent's. */
int hotspot_check_reply(char *reply, struct mtp_error *err)
{
    const char *status = mtp_next_item(&reply, "\n");
    const char *detail = status ? mtp_next_item(&reply, "\n") : NULL;
    if (!detail)
        return mtp_fail(err, MTP_E_UNAVAILABLE, "it hung up without an answer");
    if (!strcmp(status, "0") && (!strcmp(detail, "return code: 0") || !strcmp(detail, "0")))
        return 0;
    if (mtp_starts_with(detail, "return code") || !strcmp(detail, "-1"))
        return mtp_fail(err, MTP_E_UNAVAILABLE,
                        "the agent did not start; that process's standard error says why");
    const char *more = mtp_next_item(&reply, "\n");
    return mtp_fail(err, MTP_E_UNAVAILABLE, "%s%s%s", detail, more ? " " : "", more ? more : "");
}

static int request_load(int link, const char *path, const char *options, struct mtp_error *err)
{
    const char *const words[] = {"1", "load", path, "true", options};
    for (size_t i = 0; i < MTP_COUNT(words); i++)
        if (send(link, words[i], strlen(words[i]) + 1, MSG_NOSIGNAL) < 0)
            return mtp_fail_errno(err, errno, "cannot send it the request");
    char reply[PATH_MAX] = "";
    ssize_t got = mtp_read_fully(link, reply, sizeof reply - 1);
    return got < 0 ? mtp_fail_errno(err, (int)got, "cannot read its answer")
                   : hotspot_check_reply(reply, err);
}

int hotspot_load_agent(pid_t pid, const char *path, const char *options, struct mtp_error *err)
{
    struct jvm jvm = look_at(pid);
    int link = connect_to(&jvm);
    if (link < 0 && (link = wake_listener(&jvm, err)) < 0)
        return link;
    int rc = request_load(link, path, options, err);
    mtp_close(&link);
    return rc;
}
