/* Child processes. An int result is negative errno on failure. */
#ifndef MTP_OS_CHILD_H
#define MTP_OS_CHILD_H

#include "os/base.h"

#include <sys/types.h>

struct mtp_child_plan {
    char *const *argv;         /* argv[0] is looked up in PATH */
    char *const *env;          /* "NAME=value" entries that add to or replace ours, ending in NULL; or NULL */
    int streams[3];            /* what becomes its input, output and error; 0 keeps ours, -1 is /dev/null */
    bool own_group;            /* out of reach of the terminal's Ctrl-C */
    bool traceable;            /* by our other children, which Yama would refuse */
    void (*before_exec)(void); /* runs in the child, so only what is safe in a signal handler */
};

struct mtp_child {
    pid_t pid; /* 0 once it has been waited for */
    int gate;
};

/* As a shell would: -ENOENT if there is none, -EACCES or -EISDIR if it cannot be run. */
int mtp_find_program(const char *name, char *path, size_t size);

/* Forks a child that waits before its exec, so that counters can be opened on it first. */
int mtp_child_hold(const struct mtp_child_plan *plan, struct mtp_child *child);
/* Lets it exec, and returns the result of that. The child has been waited for if it failed. */
int mtp_child_release(struct mtp_child *child);
/* Both of the above. */
int mtp_child_start(const struct mtp_child_plan *plan, struct mtp_child *child);
/* Its status as a shell gives it: 128 + N after signal N. -EAGAIN if it still runs and `block` is false. */
int mtp_child_wait(struct mtp_child *child, bool block);
/* Kills and waits for it, unless it has been waited for. */
void mtp_child_kill(struct mtp_child *child);

/* Of any process. A zombie has ended, but the first thread may end before the others. */
bool mtp_process_is_running(pid_t id);

/* Runs a short helper such as getprop and returns its status. Both output streams land in `output`, trimmed
 * and cut to fit. */
int mtp_child_output(char *const *argv, char *output, size_t size);

#endif
