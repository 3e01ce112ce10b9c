/* The rows, split by CPU and by thread. A part appears once something has run there. */
#ifndef MTP_SOURCES_CPU_PARTS_H
#define MTP_SOURCES_CPU_PARTS_H

#include "sources/cpu/threads.h"
#include "sources/cpu/traffic.h"

struct mtp_parts {
    const struct mtp_traffic *traffic;
    const struct mtp_counter_set *set;
    bool per_core, per_thread;
    struct mtp_threads threads;
    size_t *places; /* for each owner and CPU, 1 + the index of its first part, or 0 */
    size_t place_count;
};

void mtp_parts_open(struct mtp_parts *parts, const struct mtp_traffic *traffic,
                    const struct mtp_counter_set *set, const struct mtp_request *request,
                    struct mtp_source *source);
/* Before the counter set is read, so that the threads never add up to more than the whole. */
void mtp_parts_read(struct mtp_parts *parts);
/* False when out of memory. */
bool mtp_parts_update(struct mtp_parts *parts, struct mtp_source *source);
void mtp_parts_close(struct mtp_parts *parts);

#endif
