/* Decides which allocations to record, and records them with their stacks. */
#ifndef MTP_AGENTS_NATIVE_RECORDER_H
#define MTP_AGENTS_NATIVE_RECORDER_H

#include "agents/native/countdown.h"

#include <stdatomic.h>
#include <stddef.h>

/* Every block from this size is recorded. It is 0 until the recorder has started. */
extern _Atomic size_t recorder_large_bytes __attribute__((visibility("hidden")));

/* True for a small block that is not due to be sampled. It is then counted, and needs no record_block. */
static inline bool recorder_passes_over(size_t size)
{
    if (size >= atomic_load_explicit(&recorder_large_bytes, memory_order_acquire))
        return false;
    intptr_t left = countdown_get() - (intptr_t)size;
    if (left <= 0)
        return false;
    countdown_set(left);
    return true;
}

/* `caller` is the hook's return address, where the stack begins. Neither changes errno. */
void record_block(const void *block, size_t size, const void *caller);
void record_range(const void *address, size_t size, const char *name);
void record_mapping(const void *address, size_t size, size_t weight, const void *caller);

#endif
