/* A detour is code that does, at another address, what the instruction under a breakpoint does, and then
 * jumps back. So a breakpoint stays in place, no other thread slips past it, and a hit costs one stop. */
#ifndef MTP_HOOKS_DETOUR_H
#define MTP_HOOKS_DETOUR_H

#include "os/base.h"

#include <string.h>

#define LONGEST_INSTRUCTION 16
#define DETOUR_BYTES 64

struct detour {
    uint64_t address;
    unsigned char code[DETOUR_BYTES];
    size_t size;
};

static inline void detour_add(struct detour *detour, const void *bytes, size_t size)
{
    memcpy(detour->code + detour->size, bytes, size);
    detour->size += size;
}

/* Set the detour's address and zero the rest. `code` is what lies at `origin`. False if the instruction
 * cannot be moved, or not that far. */
bool detour_x86_64(struct detour *detour, const unsigned char code[LONGEST_INSTRUCTION], uint64_t origin);
bool detour_arm64(struct detour *detour, const unsigned char code[LONGEST_INSTRUCTION], uint64_t origin);

#endif
