/* How much of a running total a set of instances covers, with what they share counted once, in any order and
 * in bounded memory.
 *
 * Ranges that overlap are joined. Old ones are packed together, gaps and all, unless an instance that is
 * still open began among them. */
#ifndef MTP_CORE_REGIONS_OVERLAP_H
#define MTP_CORE_REGIONS_OVERLAP_H

#include "os/base.h"

struct mtp_range {
    uint64_t from, to;
    uint64_t covered; /* less than to - from if it has gaps */
};

/* All zero is empty. */
struct mtp_overlap {
    struct mtp_range *ranges; /* in order, and apart */
    size_t count, capacity;
    uint64_t covered;
    uint64_t guessed; /* the most that `covered` is off, because begins were reported after their place was
                         packed */
};

/* Whether an instance that is still open began strictly between these values. */
typedef bool mtp_begins_within(uint64_t from, uint64_t to, const void *user);

/* False when out of memory. */
bool mtp_overlap_add(struct mtp_overlap *overlap, uint64_t from, uint64_t to,
                     mtp_begins_within *begins_within, const void *user);
/* From the first value that is covered to the last. */
static inline uint64_t mtp_overlap_extent(const struct mtp_overlap *overlap)
{
    return overlap->count ? overlap->ranges[overlap->count - 1].to - overlap->ranges[0].from : 0;
}
void mtp_overlap_free(struct mtp_overlap *overlap);

#endif
