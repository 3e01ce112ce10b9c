/* Notices a program that loses its counters as it starts.
 *
 * At the exec of a program that gains privileges, or that its user may not read, the kernel takes all perf
 * events from the process. No count shows that. But the events' records do: the exec is followed by an exit,
 * before the program's code is even mapped. */
#ifndef MTP_SOURCES_CPU_EXEC_WATCH_H
#define MTP_SOURCES_CPU_EXEC_WATCH_H

#include "os/perf_buffer.h"
#include "sources/cpu/counter_set.h"

#define MTP_PROGRAM_NAME_SIZE 16
/* An exec leaves about 1 kB, so with reads this often each CPU may start 1,500 programs a second. */
#define MTP_EXEC_WATCH_NS (20 * MTP_MILLISECOND)

struct mtp_dropped {
    char program[MTP_PROGRAM_NAME_SIZE]; /* the first that lost its counters */
    bool any;
    bool all; /* it was the command itself, so nothing was counted */
};

/* It starts zeroed. */
struct mtp_exec_watch {
    struct mtp_perf_buffer *buffers; /* by CPU number */
    size_t buffer_count;
    int *fds;
    size_t fd_count;
    struct mtp_exec {
        uint32_t pid; /* 0: the place is free */
        char program[MTP_PROGRAM_NAME_SIZE];
    } under_way[64];
    bool before_first_program; /* of a command */
    struct mtp_dropped dropped;
};

/* Follows the tasks of a counter set that is open. Where the kernel refuses, it sees nothing. */
void mtp_exec_watch_open(struct mtp_exec_watch *watch, const struct mtp_counter_set *set,
                         const struct mtp_request *request);
/* Brings `dropped` up to date. */
void mtp_exec_watch_read(struct mtp_exec_watch *watch);
void mtp_exec_watch_close(struct mtp_exec_watch *watch);

#endif
