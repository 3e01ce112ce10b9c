/* Where the code of the allocator and of the C library lies. bionic's calls mmap by its public name, and so
 * do jemalloc's and mimalloc's. What they map is room for blocks and thread stacks, not the program's own. */
#ifndef MTP_AGENTS_NATIVE_ALLOCATOR_CODE_H
#define MTP_AGENTS_NATIVE_ALLOCATOR_CODE_H

#include <stdbool.h>

/* From a function of each. It takes the linker's lock, so it is for the time before there is a second thread.
 */
void allocator_code_find(const void *in_allocator, const void *in_libc);
bool allocator_code_has(const void *address);

#endif
