/* The set of blocks that were recorded, so that only their frees are. Any thread may use it, without a lock.
 */
#ifndef MTP_AGENTS_NATIVE_FOLLOWED_H
#define MTP_AGENTS_NATIVE_FOLLOWED_H

#include <stdbool.h>

void followed_add(const void *block);
/* True if it was in the set, and in a very crowded set for some others too. */
bool followed_remove(const void *block);

#endif
