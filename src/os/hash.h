#ifndef MTP_OS_HASH_H
#define MTP_OS_HASH_H

#include "os/base.h"

/* FNV-1a. */
#define MTP_HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t mtp_hash_step(uint64_t hash, char next)
{
    return (hash ^ (unsigned char)next) * 0x100000001b3U;
}

static inline uint64_t mtp_hash(const char *text, size_t length)
{
    uint64_t hash = MTP_HASH_START;
    for (size_t i = 0; i < length; i++)
        hash = mtp_hash_step(hash, text[i]);
    return hash;
}

#endif
