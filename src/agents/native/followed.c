#include "agents/native/followed.h"

enum {
    SLOTS = 8,
    OVERFLOWED = 0x80, /* in a bucket's count, for good: every free that falls into it is then reported */
};

_Atomic uint8_t followed_counts[1 << FOLLOWED_BUCKET_BITS];
static _Atomic uintptr_t slots[1 << FOLLOWED_BUCKET_BITS][SLOTS];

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
    size_t bucket = followed_bucket(block);
    if (replace(bucket, 0, (uintptr_t)block))
        atomic_fetch_add(&followed_counts[bucket], 1);
    else
        atomic_fetch_or(&followed_counts[bucket], OVERFLOWED);
}

bool followed_remove(const void *block)
{
    size_t bucket = followed_bucket(block);
    unsigned count = atomic_load_explicit(&followed_counts[bucket], memory_order_relaxed);
    if (count == 0 || !block)
        return false;
    if (!replace(bucket, (uintptr_t)block, 0))
        return count & OVERFLOWED;
    atomic_fetch_sub(&followed_counts[bucket], 1);
    return true;
}
