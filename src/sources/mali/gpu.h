/* Which Mali GPU this is, and its shape. */
#ifndef MTP_SOURCES_MALI_GPU_H
#define MTP_SOURCES_MALI_GPU_H

#include "os/error.h"

/* Sets of counter positions, each named for the first product that had it. */
enum mtp_mali_layout {
    MTP_MALI_G71,
    MTP_MALI_G72,
    MTP_MALI_G51,
    MTP_MALI_G31,
    MTP_MALI_G76,
    MTP_MALI_G52,
    MTP_MALI_G77,
    MTP_MALI_G78,
    MTP_MALI_G710,
    MTP_MALI_G715,
    MTP_MALI_G720,
    MTP_MALI_G725,
    MTP_MALI_G1,
    MTP_MALI_NO_LAYOUT, /* only the beat counters are known */
};

struct mtp_mali_product {
    uint16_t id;
    uint8_t least_cores;
    const char *name; /* NULL if it is newer than the table */
    enum mtp_mali_layout layout;
    uint8_t read_index, write_index; /* of the beat counters in a memory block */
    uint8_t transactions[2];         /* of the read and write transactions there, or 0 */
    bool grouped_dump;               /* dumps have format 4 */
};

struct mtp_mali_gpu {
    /* As the driver gives them. */
    uint64_t id, core_mask, l2_features, slices, core_groups;
    /* Set by mtp_mali_identify. */
    const struct mtp_mali_product *product;
    unsigned cores, bytes_per_beat;
};

/* Decodes kbase's property list. False if it is cut short or lacks one that we need. */
bool mtp_mali_parse_properties(const uint8_t *list, size_t size, struct mtp_mali_gpu *gpu);
/* Refuses an impossible shape, and a product whose counters cannot be guessed. `driver` is for messages. */
int mtp_mali_identify(struct mtp_mali_gpu *gpu, const char *driver, struct mtp_error *err);

#endif
