#include "sampling/stack_copies.h"

#include "os/base.h"

#include <string.h>

enum {
    GRANULE_BITS = 18,
    FILTER_BITS = 8 * sizeof(struct code_filter),
    STACK_REACH = 8 << 20,
    MOST_BYTES = 16 << 10,
    LEAST_BYTES = 256,
    RINGS_PER_SECOND = 2,
};

/* Arm signs a return address in the bits above its address space, which has 39 bits on Android. */
static const uint64_t address_masks[] = {(UINT64_C(1) << 48) - 1, (UINT64_C(1) << 39) - 1};

static size_t bit_of(uint64_t granule)
{
    return (size_t)((granule * UINT64_C(0x9e3779b97f4a7c15) >> 32) % FILTER_BITS);
}

void code_filter_add(struct code_filter *filter, uint64_t address, uint64_t size)
{
    uint64_t count = MTP_MIN(size >> GRANULE_BITS, (uint64_t)FILTER_BITS) + 2;
    for (uint64_t i = 0; i < count; i++) {
        size_t bit = bit_of((address >> GRANULE_BITS) + i);
        filter->bits[bit / 8] |= (uint8_t)(1U << bit % 8);
    }
}

static bool may_be_code(const struct code_filter *filter, uint64_t word)
{
    for (size_t i = 0; i < MTP_COUNT(address_masks); i++) {
        size_t bit = bit_of((word & address_masks[i]) >> GRANULE_BITS);
        if (word && filter->bits[bit / 8] & 1U << bit % 8)
            return true;
    }
    return false;
}

void stack_copy_write(struct json *json, const struct code_filter *filter, const struct stack_copy *copy)
{
    json_array(json, "frame");
    json_uint(json, NULL, copy->stack_pointer);
    json_uint(json, NULL, copy->frame_pointer);
    json_uint(json, NULL, copy->link);
    json_end_array(json);
    json_array(json, "words");
    for (size_t at = 0; at + sizeof(uint64_t) <= copy->size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)copy->bytes + at, sizeof word);
        /* A saved frame pointer points further up, to a frame that is aligned. */
        bool may_be_frame = word - (copy->stack_pointer + at) < STACK_REACH && word % sizeof word == 0;
        if (may_be_frame || may_be_code(filter, word)) {
            json_uint(json, NULL, at);
            json_uint(json, NULL, word);
        }
    }
    json_end_array(json);
}

uint32_t stack_copy_bytes(size_t ring_bytes, uint64_t samples_per_second)
{
    uint64_t bytes = (uint64_t)ring_bytes * RINGS_PER_SECOND / MTP_MAX(samples_per_second, UINT64_C(1));
    return bytes < LEAST_BYTES ? 0 : (uint32_t)MTP_MIN(bytes, (uint64_t)MOST_BYTES) / 8 * 8;
}
