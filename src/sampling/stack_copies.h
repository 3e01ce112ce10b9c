/* The top of a sampled stack, from which the workstation finds the callers of code that has no frame
 * pointers. Only the words that point into code or into the stack are written, which is about one in thirty.
 */
#ifndef MTP_SAMPLING_STACK_COPIES_H
#define MTP_SAMPLING_STACK_COPIES_H

#include "output/json.h"

/* Where any process has had code, roughly: a false yes costs one needless word. It starts zeroed. */
struct code_filter {
    uint8_t bits[1 << 17];
};

struct stack_copy {
    uint64_t stack_pointer, frame_pointer, link;
    const void *bytes; /* need not be aligned */
    size_t size;
};

void code_filter_add(struct code_filter *filter, uint64_t address, uint64_t size);
/* The keys `frame` and `words` of a `stack` line. */
void stack_copy_write(struct json *json, const struct code_filter *filter, const struct stack_copy *copy);

/* How much to copy with each sample, so that a ring of that size outlasts a long wait for its reader. */
uint32_t stack_copy_bytes(size_t ring_bytes, uint64_t samples_per_second);

#endif
