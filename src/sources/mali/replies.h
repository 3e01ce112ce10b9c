/* Fields of driver replies, which are little-endian and may be unaligned. */
#ifndef MTP_SOURCES_MALI_REPLIES_H
#define MTP_SOURCES_MALI_REPLIES_H

#include "os/base.h"

static inline uint64_t mtp_mali_field(const uint8_t *at, size_t width)
{
    uint64_t value = 0;
    while (width--)
        value = value << 8 | at[width];
    return value;
}

#endif
