/* Decides which allocations to record, and records them with their stacks. */
#ifndef MTP_AGENTS_NATIVE_RECORDER_H
#define MTP_AGENTS_NATIVE_RECORDER_H

#include <stddef.h>
#include <stdint.h>

/* `caller` is the hook's return address, where the stack begins. Neither changes errno. */
void record_block(const void *block, size_t size, const void *caller);
void record_mapping(const void *address, size_t size, const void *caller);

#endif
