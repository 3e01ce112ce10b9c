/* What one call of a marker found. It crosses between processes of either word size, so its layout is fixed.
 */
#ifndef MTP_CORE_REGIONS_MARKER_EVENT_H
#define MTP_CORE_REGIONS_MARKER_EVENT_H

#include "core/session.h"

/* A row's running totals, from any origin. */
struct mtp_level {
    uint64_t bytes[MTP_DIRECTIONS];
    /* Only where the program read the counters itself, and `bytes` is not yet scaled for multiplexing. Its
     * reads take time, so the time that was due is known only to lie between two values. */
    uint64_t counted_ns, least_due_ns, most_due_ns;
};

struct mtp_marker_event {
    uint64_t before_ns, after_ns; /* around the reads */
    int32_t pid, tid;
    uint32_t ends,
        begins;         /* an instance's serial number in its thread, or 0. Both are 0 for a refused begin */
    uint32_t read_rows; /* a bit for each row that has a level */
    uint32_t name_length;
    struct mtp_level levels[MTP_MAX_ROWS];
    char name[MTP_MAX_REGION_NAME + 1];
};

#endif
