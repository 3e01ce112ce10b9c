/* One dump of the counters, and the formats that drivers give it in. */
#ifndef MTP_SOURCES_MALI_SAMPLE_H
#define MTP_SOURCES_MALI_SAMPLE_H

#include "sources/mali/gpu.h"

/* Numbered as kinstr_prfcnt numbers them. */
enum mtp_mali_block {
    MTP_MALI_FRONT_END,
    MTP_MALI_TILER,
    MTP_MALI_MEMORY,
    MTP_MALI_CORE,
    MTP_MALI_BLOCKS,
};

#define MTP_MALI_MAX_VALUES 128
#define MTP_MALI_DUMP_VALUES 64 /* in a block of a vinstr or panfrost dump */

/* A set of counters. */
struct mtp_mali_mask {
    uint64_t bits[MTP_MALI_BLOCKS][MTP_MALI_MAX_VALUES / 64];
};

static inline void mtp_mali_mask_add(struct mtp_mali_mask *mask, unsigned block, unsigned index)
{
    mask->bits[block][index / 64] |= UINT64_C(1) << index % 64;
}

static inline bool mtp_mali_mask_has(const struct mtp_mali_mask *mask, unsigned block, unsigned index)
{
    return mask->bits[block][index / 64] >> index % 64 & 1;
}

static inline bool mtp_mali_mask_has_block(const struct mtp_mali_mask *mask, unsigned block)
{
    return mask->bits[block][0] || mask->bits[block][1];
}

/* What was counted since the previous dump. */
struct mtp_mali_sample {
    uint64_t sums[MTP_MALI_BLOCKS][MTP_MALI_MAX_VALUES]; /* over all slices or cores */
    struct mtp_mali_mask saturated;
    bool was_protected;
};

/* The hardware's own format, of vinstr and panfrost: rows of blocks with 32-bit values. */
size_t mtp_mali_dump_size(const struct mtp_mali_gpu *gpu, bool grouped);
/* `dump` holds mtp_mali_dump_size bytes. */
void mtp_mali_parse_dump(const uint8_t *dump, const struct mtp_mali_gpu *gpu, bool grouped,
                         const struct mtp_mali_mask *wanted, struct mtp_mali_sample *sample);

/* What kinstr_prfcnt says that its samples hold. */
struct mtp_mali_blocks {
    unsigned instances[MTP_MALI_BLOCKS], values[MTP_MALI_BLOCKS];
    unsigned counter_set;
    size_t metadata_item_size;
};

/* These two return NULL, or what is wrong with the reply. */
const char *mtp_mali_parse_enumeration(const uint8_t *items, size_t item_size, size_t count,
                                       struct mtp_mali_blocks *blocks);
const char *mtp_mali_parse_listed_sample(const uint8_t *ring, size_t ring_size, uint64_t offset,
                                         const struct mtp_mali_blocks *blocks,
                                         const struct mtp_mali_mask *wanted, struct mtp_mali_sample *sample);

#endif
