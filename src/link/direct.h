/* The reads that a marker makes for itself, on descriptors that the program may have closed or reused. */
#ifndef MTP_LINK_DIRECT_H
#define MTP_LINK_DIRECT_H

#include "link/protocol.h"

/* False if reading one of the descriptors could take the program's own data, or wait for it. It looks only if
 * `*checked_ns` is more than a moment before `now_ns`. */
bool mtp_direct_groups_are_safe(const struct mtp_direct_group *groups, size_t count, uint64_t now_ns,
                                _Atomic uint64_t *checked_ns);
/* Fills the totals of `row_count` rows. False, with no reading in them, if a read failed. */
bool mtp_direct_read_groups(const struct mtp_direct_group *groups, size_t count, uint64_t *rows,
                            size_t row_count);

/* Adds the counters' rise from `values` to the row's bytes. False, with those unchanged, if the read failed
 * or a counter may have wrapped, been cleared or been read while it carried. */
bool mtp_direct_read_kgsl(const struct mtp_direct_kgsl *kgsl, const uint64_t *values, uint64_t *row);

#endif
