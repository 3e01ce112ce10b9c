#include "sources/mali/gpu.h"
#include "sources/mali/replies.h"

/* Each record is a 32-bit tag, key << 2 | log2(width), and then its value. */
bool mtp_mali_parse_properties(const uint8_t *list, size_t size, struct mtp_mali_gpu *gpu)
{
    const struct {
        uint64_t key, *value;
    } needed[] = {
        {15, &gpu->slices}, {25, &gpu->core_mask},   {29, &gpu->l2_features},
        {55, &gpu->id},     {62, &gpu->core_groups},
    };
    unsigned found = 0;
    for (size_t at = 0; at < size;) {
        if (size - at < 4)
            return false;
        uint64_t tag = mtp_mali_field(list + at, 4);
        size_t width = (size_t)1 << (tag & 3);
        at += 4;
        if (size - at < width)
            return false;
        for (size_t i = 0; i < MTP_COUNT(needed); i++) {
            if (needed[i].key == tag >> 2) {
                *needed[i].value = mtp_mali_field(list + at, width);
                found |= 1U << i;
            }
        }
        at += width;
    }
    return found == (1U << MTP_COUNT(needed)) - 1;
}
