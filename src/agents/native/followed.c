#include "agents/native/followed.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BUCKET_BITS = 14,
    SLOTS = 8,
    OVERFLOWED = 0x80, /* in a bucket's count, for good: every free that falls into it is then reported */
};

/* Most frees look only at the counts, which are small enough to stay in the cache. */
static _Atomic uint8_t counts[1 << BUCKET_BITS];
static _Atomic uintptr_t slots[1 << BUCKET_BITS][SLOTS];

static size_t bucket_of(const void *block)
{
    return (size_t)((uint64_t)(uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS));
}

static bool replace(size_t bucket, uintptr_t from, uintptr_t to)
{
    for (size_t i = 0; i < SLOTS; i++) {
        uintptr_t seen = atomic_load_explicit(&slots[bucket][i], memory_order_relaxed);
        if (seen == from && atomic_compare_exchange_strong(&slots[bucket][i], &seen, to))
            return true;
    }
    return false;
}

void followed_add(const void *block)
{
    size_t bucket = bucket_of(block);
    if (replace(bucket, 0, (uintptr_t)block))
        atomic_fetch_add(&counts[bucket], 1);
    else
        atomic_fetch_or(&counts[bucket], OVERFLOWED);
}

bool followed_remove(const void *block)
{
    size_t bucket = bucket_of(block);
    unsigned count = atomic_load_explicit(&counts[bucket], memory_order_relaxed);
    if (count == 0 || !block)
        return false;
    if (!replace(bucket, (uintptr_t)block, 0))
        return count & OVERFLOWED;
    atomic_fetch_sub(&counts[bucket], 1);
    return true;
}
