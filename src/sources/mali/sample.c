#include "sources/mali/sample.h"

#include "sources/mali/replies.h"

#include <string.h>

enum {
    BLOCK_BYTES = MTP_MALI_DUMP_VALUES * 4,
    GROUP_BYTES = 8 * BLOCK_BYTES,
    MEMORY_IN_GROUP = 5 * BLOCK_BYTES,
    MOST_INSTANCES = 64,
    LEAST_ITEM_BYTES = 24,
};

/* kbase, uapi mali_kbase_hwcnt_reader.h */
enum {
    ITEM_END = 0,
    ITEM_ENUMERATED_BLOCK = 0,
    ITEM_SAMPLE = 0x2000,
    ITEM_BLOCK = 0x2002,
    SAMPLE_FAILED = 1 << 30,
    STATE_PROTECTED = 1 << 5,
};

/* Where the fields of those items are. Each begins with its 16-bit type. */
enum {
    BLOCK_TYPE_AT = 8, /* in a block of either kind */
    ENUMERATED_SET_AT = 9,
    ENUMERATED_INSTANCES_AT = 12,
    ENUMERATED_VALUES_AT = 14,
    BLOCK_STATE_AT = 12,
    BLOCK_VALUES_OFFSET_AT = 16,
    SAMPLE_FLAGS_AT = 40,
    SAMPLE_FLAGS_END = SAMPLE_FLAGS_AT + 4,
};

/* Two weeks of a count in every cycle at 1 GHz. Below it, no sum of bytes can overflow. */
#define ABSURD_COUNT (UINT64_C(1) << 50)

static bool add_block(const uint8_t *values, size_t width, unsigned count, unsigned block,
                      const struct mtp_mali_mask *wanted, struct mtp_mali_sample *sample)
{
    for (unsigned index = 0; index < count; index++) {
        if (!mtp_mali_mask_has(wanted, block, index))
            continue;
        uint64_t value = mtp_mali_field(values + index * width, width);
        if (value >= ABSURD_COUNT)
            return false;
        /* The hardware stops at its limit, and no flag tells. The driver may have added other dumps to that.
         */
        if (value >= UINT32_MAX)
            mtp_mali_mask_add(&sample->saturated, block, index);
        sample->sums[block][index] += value;
    }
    return true;
}

static unsigned core_positions(const struct mtp_mali_gpu *gpu)
{
    return 64 - (unsigned)__builtin_clzll(gpu->core_mask);
}

size_t mtp_mali_dump_size(const struct mtp_mali_gpu *gpu, bool grouped)
{
    return (size_t)(grouped ? GROUP_BYTES * gpu->core_groups
                            : BLOCK_BYTES * (2 + gpu->slices + core_positions(gpu)));
}

static const uint8_t *add_dump_block(const uint8_t *values, unsigned block,
                                     const struct mtp_mali_mask *wanted, struct mtp_mali_sample *sample)
{
    add_block(values, 4, MTP_MALI_DUMP_VALUES, block, wanted, sample);
    return values + BLOCK_BYTES;
}

void mtp_mali_parse_dump(const uint8_t *dump, const struct mtp_mali_gpu *gpu, bool grouped,
                         const struct mtp_mali_mask *wanted, struct mtp_mali_sample *sample)
{
    memset(sample, 0, sizeof *sample);
    if (grouped) { /* only Midgard, whose other counters have no names */
        for (size_t group = 0; group < gpu->core_groups; group++)
            add_dump_block(dump + group * GROUP_BYTES + MEMORY_IN_GROUP, MTP_MALI_MEMORY, wanted, sample);
        return;
    }
    dump = add_dump_block(dump, MTP_MALI_FRONT_END, wanted, sample);
    dump = add_dump_block(dump, MTP_MALI_TILER, wanted, sample);
    for (unsigned slice = 0; slice < gpu->slices; slice++)
        dump = add_dump_block(dump, MTP_MALI_MEMORY, wanted, sample);
    /* A hole in the core mask keeps its place. */
    for (size_t position = 0; position < core_positions(gpu); position++)
        if (gpu->core_mask >> position & 1)
            add_dump_block(dump + position * BLOCK_BYTES, MTP_MALI_CORE, wanted, sample);
}

const char *mtp_mali_parse_enumeration(const uint8_t *items, size_t item_size, size_t count,
                                       struct mtp_mali_blocks *blocks)
{
    *blocks = (struct mtp_mali_blocks){0};
    if (item_size < LEAST_ITEM_BYTES)
        return "its items are too small";
    /* The last item ends the list, and has the type of a block. */
    for (size_t i = 0; i + 1 < count; i++) {
        const uint8_t *item = items + i * item_size;
        unsigned block = item[BLOCK_TYPE_AT];
        if (mtp_mali_field(item, 2) != ITEM_ENUMERATED_BLOCK || block >= MTP_MALI_BLOCKS)
            continue;
        blocks->counter_set |= item[ENUMERATED_SET_AT];
        blocks->instances[block] = (unsigned)mtp_mali_field(item + ENUMERATED_INSTANCES_AT, 2);
        blocks->values[block] =
            (unsigned)MTP_MIN(mtp_mali_field(item + ENUMERATED_VALUES_AT, 2), MTP_MALI_MAX_VALUES);
        if (blocks->instances[block] > MOST_INSTANCES || blocks->values[block] < MTP_MALI_DUMP_VALUES)
            return "a block has an impossible size";
    }
    return blocks->instances[MTP_MALI_MEMORY] ? NULL : "it has no memory block";
}

static const char *check_instances(const unsigned *seen, const struct mtp_mali_blocks *blocks,
                                   const struct mtp_mali_mask *wanted)
{
    if (seen[MTP_MALI_MEMORY] != blocks->instances[MTP_MALI_MEMORY])
        return "an L2 slice is missing from it";
    for (unsigned block = 0; block < MTP_MALI_BLOCKS; block++)
        if (mtp_mali_mask_has_block(wanted, block) && blocks->instances[block] && !seen[block])
            return "a block is missing from it";
    return NULL;
}

/* Blocks are summed by type, because drivers disagree on how cores are numbered. */
const char *mtp_mali_parse_listed_sample(const uint8_t *ring, size_t ring_size, uint64_t offset,
                                         const struct mtp_mali_blocks *blocks,
                                         const struct mtp_mali_mask *wanted, struct mtp_mali_sample *sample)
{
    memset(sample, 0, sizeof *sample);
    size_t step = blocks->metadata_item_size;
    if (step < SAMPLE_FLAGS_END || offset > ring_size || ring_size - offset < step)
        return "it lies outside the ring";
    const uint8_t *item = ring + offset;
    if (mtp_mali_field(item, 2) != ITEM_SAMPLE)
        return "it has no header";
    if (mtp_mali_field(item + SAMPLE_FLAGS_AT, 4) & SAMPLE_FAILED)
        return "the driver marked it as failed";

    unsigned seen[MTP_MALI_BLOCKS] = {0};
    for (item += step; (size_t)(ring + ring_size - item) >= step; item += step) {
        uint64_t type = mtp_mali_field(item, 2);
        uint64_t values_at = mtp_mali_field(item + BLOCK_VALUES_OFFSET_AT, 4);
        unsigned block = item[BLOCK_TYPE_AT];
        if (type == ITEM_END)
            return check_instances(seen, blocks, wanted);
        if (type != ITEM_BLOCK || block >= MTP_MALI_BLOCKS)
            continue;
        if (++seen[block] > blocks->instances[block])
            return "it has more blocks than the GPU";
        if (values_at + blocks->values[block] * 8 > ring_size)
            return "a block lies outside the ring";
        if (!add_block(ring + values_at, 8, blocks->values[block], block, wanted, sample))
            return "it holds an impossible count";
        sample->was_protected |= (mtp_mali_field(item + BLOCK_STATE_AT, 4) & STATE_PROTECTED) != 0;
    }
    return "its list of blocks has no end";
}
