#ifndef MTP_OS_HASH_H
#define MTP_OS_HASH_H

#include "os/base.h"

/* FNV-1a. */
static inline uint64_t mtp_hash(const char *text, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3U;
    return hash;
}

#endif
