/* What a set of overlapping instances covers, with shared stretches counted once, in any order and bounded
 * memory.
 *
 * Each instance is a stretch of time, and a range on each of several running totals. Stretches that touch are
 * joined. Old ones are packed together, gaps and all, unless an instance that is still open began among them.
 */
#ifndef MTP_CORE_REGIONS_OVERLAP_H
#define MTP_CORE_REGIONS_OVERLAP_H

#include "os/base.h"

struct mtp_range {
    uint64_t from, to; /* from > to: nothing is known of this total */
    uint64_t covered;  /* less than to - from if it has gaps */
};

#define MTP_NO_RANGE ((struct mtp_range){UINT64_MAX, 0, 0})

/* Set `columns` and zero the rest. */
struct mtp_overlap {
    size_t columns;
    struct mtp_range *stretches; /* in time order; each is its time and then its columns */
    size_t count, capacity;
};

/* Whether an instance that is still open began between these times. */
typedef bool mtp_begins_within(uint64_t from_ns, uint64_t to_ns, const void *user);

/* `stretch` is the time and then the columns, with no `covered`. `guessed` has an entry for each column,
 * which grows by the most that had to be guessed because the instance began inside a packed stretch. False
 * when out of memory. */
bool mtp_overlap_add(struct mtp_overlap *overlap, struct mtp_range *stretch, uint64_t *guessed,
                     mtp_begins_within *begins_within, const void *user);
uint64_t mtp_overlap_total(const struct mtp_overlap *overlap, size_t column);
void mtp_overlap_free(struct mtp_overlap *overlap);

#endif
