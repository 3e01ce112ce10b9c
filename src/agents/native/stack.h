/* The calls that led to a hook. */
#ifndef MTP_AGENTS_NATIVE_STACK_H
#define MTP_AGENTS_NATIVE_STACK_H

#include <stddef.h>
#include <stdint.h>

/* The return addresses beyond `caller`, which is the hook's own, innermost first. Returns how many. It may
 * allocate. */
size_t stack_beyond(const void *caller, uint64_t *addresses, size_t most);

#endif
