#include "sources/mali/gpu.h"
#include "sources/mali/replies.h"

/* kbase's uapi, KBASE_GPUPROP_* */
enum {
    L2_NUM_L2_SLICES = 15,
    RAW_SHADER_PRESENT = 25,
    RAW_L2_FEATURES = 29,
    RAW_GPU_ID = 55,
    COHERENCY_NUM_CORE_GROUPS = 62,
};

/* Each record is a 32-bit tag, key << 2 | log2(width), and then its value. */
bool mtp_mali_parse_properties(const uint8_t *list, size_t size, struct mtp_mali_gpu *gpu)
{
    const struct {
        uint64_t key, *value;
    } needed[] = {
        {L2_NUM_L2_SLICES, &gpu->slices},
        {RAW_SHADER_PRESENT, &gpu->core_mask},
        {RAW_L2_FEATURES, &gpu->l2_features},
        {RAW_GPU_ID, &gpu->id},
        {COHERENCY_NUM_CORE_GROUPS, &gpu->core_groups},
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
