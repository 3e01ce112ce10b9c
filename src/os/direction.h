/* Which way bytes move. */
#ifndef MTP_OS_DIRECTION_H
#define MTP_OS_DIRECTION_H

#include <stdint.h>

enum mtp_direction {
    MTP_READ,
    MTP_WRITE,
    MTP_TOTAL,
    MTP_DIRECTIONS,
};

/* Reads and writes are added to the total as well. */
static inline void mtp_add_bytes(uint64_t bytes[MTP_DIRECTIONS], enum mtp_direction direction,
                                 uint64_t amount)
{
    bytes[direction] += amount;
    if (direction != MTP_TOTAL)
        bytes[MTP_TOTAL] += amount;
}

#endif
