/* The set of blocks that were recorded, so that only their frees are. Any thread may use it, without a lock.
 */
#ifndef MTP_AGENTS_NATIVE_FOLLOWED_H
#define MTP_AGENTS_NATIVE_FOLLOWED_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FOLLOWED_BUCKET_BITS = 14
};

/* Most frees look only at the buckets' counts, which are small enough to stay in the cache. */
extern _Atomic uint8_t followed_counts[1 << FOLLOWED_BUCKET_BITS] __attribute__((visibility("hidden")));

static inline size_t followed_bucket(const void *block)
{
    return (size_t)((uint64_t)(uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FOLLOWED_BUCKET_BITS));
}

static inline bool followed_may_have(const void *block)
{
    return atomic_load_explicit(&followed_counts[followed_bucket(block)], memory_order_relaxed) != 0;
}

void followed_add(const void *block);
/* True if it was in the set, and in a very crowded set for some others too. */
bool followed_remove(const void *block);

#endif
