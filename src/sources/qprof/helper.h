/* Finds, starts and listens to memtraffic-qprof. */
#ifndef MTP_SOURCES_QPROF_HELPER_H
#define MTP_SOURCES_QPROF_HELPER_H

#include "os/child.h"
#include "os/error.h"
#include "sources/qprof/protocol.h"

#define MTP_QPROF_HELPER "memtraffic-qprof"
#define MTP_QPROF_SETUP                                                                                      \
    "it needs root, Qualcomm Profiler installed on the device, libQualcommProfilerApi.so and "               \
    "libQualcommProfilerCore.so in /vendor/qprof/libs or on LD_LIBRARY_PATH, and its backends in "           \
    "/vendor/qprof/backends or QMONITOR_BACKEND_LIB_PATH; see docs/qualcomm.md"

struct mtp_qprof_helper {
    struct mtp_child child;
    int fd;
    char text[MTP_QPROF_MESSAGE_SIZE];
    struct mtp_qprof_message message; /* the latest */
};

/* MTP_E_UNAVAILABLE, at almost no cost, on a machine that is no Snapdragon. */
int mtp_qprof_find_helper(char *path, size_t size, struct mtp_error *err);
/* If it fails there is nothing to stop. */
int mtp_qprof_start_helper(struct mtp_qprof_helper *helper, char *const *argv, struct mtp_error *err);
/* 1 with a new message, 0 if none came by `deadline_ns`, or -1 once the helper has gone. */
int mtp_qprof_receive(struct mtp_qprof_helper *helper, uint64_t deadline_ns);
/* Gives it `patience_ns` to end by itself. Returns its status as a shell would, or a negative number. */
int mtp_qprof_stop_helper(struct mtp_qprof_helper *helper, uint64_t patience_ns);

#endif
