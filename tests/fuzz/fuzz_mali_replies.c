#include "sources/mali/sample.h"

#include <stdlib.h>
#include <string.h>

static void parse_as_properties(const uint8_t *data, size_t size, const struct mtp_mali_mask *wanted)
{
    struct mtp_mali_gpu gpu = {0};
    struct mtp_error err;
    if (!mtp_mali_parse_properties(data, size, &gpu) || mtp_mali_identify(&gpu, "fuzzer", &err))
        return;
    size_t dump_size = mtp_mali_dump_size(&gpu, gpu.product->grouped_dump);
    uint8_t *dump = calloc(1, dump_size);
    struct mtp_mali_sample sample;
    if (dump) {
        memcpy(dump, data, MTP_MIN(size, dump_size));
        mtp_mali_parse_dump(dump, &gpu, gpu.product->grouped_dump, wanted, &sample);
    }
    free(dump);
}

/* The same bytes as a property list, and as an enumeration of four items that is followed by a ring. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum {
        ITEM_BYTES = 32,
        ITEMS = 4,
        RING_AT = ITEM_BYTES * ITEMS
    };
    struct mtp_mali_mask wanted;
    memset(&wanted, 0xff, sizeof wanted);
    parse_as_properties(data, size, &wanted);

    struct mtp_mali_blocks blocks;
    if (size < RING_AT || mtp_mali_parse_enumeration(data, ITEM_BYTES, ITEMS, &blocks))
        return 0;
    blocks.metadata_item_size = data[RING_AT - 1];
    struct mtp_mali_sample sample;
    mtp_mali_parse_listed_sample(data + RING_AT, size - RING_AT, data[RING_AT - 2], &blocks, &wanted,
                                 &sample);
    return 0;
}
