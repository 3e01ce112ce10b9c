/* A linked process's thread ids and times, as memtraffic and the kernel's samples have them. */
#ifndef MTP_LINK_NAMESPACES_H
#define MTP_LINK_NAMESPACES_H

#include "link/protocol.h"

#include <sys/types.h>

struct mtp_namespaces {
    pid_t pid;        /* in our view */
    bool own_ids;     /* it is in a PID namespace below ours */
    int64_t ahead_ns; /* its clock less ours */
    struct mtp_thread_ids {
        int32_t theirs, ours;
    } * threads;
    size_t thread_count;
};

struct mtp_namespaces mtp_namespaces_of(pid_t pid, const struct mtp_link_hello *hello);
/* For a process that does not say how it sees itself. */
struct mtp_namespaces mtp_namespaces_from_proc(pid_t pid);
/* 0 if the thread ended before it could be found. `afresh` is for an id that may have been used before. */
int32_t mtp_namespaces_tid(struct mtp_namespaces *namespaces, int32_t tid, bool afresh);
void mtp_namespaces_free(struct mtp_namespaces *namespaces);

static inline uint64_t mtp_namespaces_time(const struct mtp_namespaces *namespaces, uint64_t time_ns)
{
    return time_ns - (uint64_t)namespaces->ahead_ns;
}

#endif
