/* Each thread's own counts.
 *
 * Inherited events give only a sum, and the records that would split it at each exit are missing from
 * Linux 5.13 to 6.18. So every thread that we see gets a second set of counters, which it does not pass on.
 */
#ifndef MTP_SOURCES_CPU_THREADS_H
#define MTP_SOURCES_CPU_THREADS_H

#include "sources/cpu/counter_set.h"

#define MTP_THREAD_NAME_SIZE 16

struct mtp_thread {
    char name[MTP_THREAD_NAME_SIZE];
    bool leads; /* its process's other threads are found through it */
    bool ended;
};

struct mtp_threads {
    struct mtp_counter_set own; /* has no tasks unless the second set is in use */
    struct mtp_thread *threads; /* by task: of `own`, or else of the inherited counter set */
    size_t count;
    size_t count_at_open; /* later ones were found only after they had started */
    enum mtp_target_kind target;
    bool stale; /* the last read of the second set failed */
};

/* `second_set` says whether there are counters for one. If it does not open, we do without. */
void mtp_threads_open(struct mtp_threads *threads, const struct mtp_counter_set *inherited,
                      const struct mtp_request *request, bool second_set);
/* Looks for new threads, names and ends, and reads the second set. */
void mtp_threads_read(struct mtp_threads *threads, const struct mtp_counter_set *inherited);
void mtp_threads_close(struct mtp_threads *threads);

#endif
