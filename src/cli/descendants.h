/* Whether a command that has ended left a process running. */
#ifndef MTP_CLI_DESCENDANTS_H
#define MTP_CLI_DESCENDANTS_H

#include "os/perf_buffer.h"

/* It starts zeroed. */
struct descendants {
    struct mtp_perf_buffer buffer;
};

/* For a command that is held before its exec. Where perf events are refused, none is ever seen. */
void descendants_follow(struct descendants *descendants, pid_t command);
/* Gives them a moment to end, as a helper does when its pipe closes. */
bool descendants_are_left(const struct descendants *descendants);
void descendants_close(struct descendants *descendants);

#endif
