#include "sources/adreno/activity.h"

#include "os/file.h"
#include "os/text.h"
#include "sources/adreno/kgsl.h"

bool mtp_adreno_clock_hz(uint64_t *hz)
{
    return mtp_read_u64(hz, MTP_KGSL_SYSFS "/gpuclk") == 0 ||
           mtp_read_u64(hz, MTP_KGSL_SYSFS "/devfreq/cur_freq") == 0;
}

bool mtp_adreno_parse_clock_stats(char *text, uint64_t *busy_us)
{
    uint64_t sum = 0;
    size_t levels = 0;
    for (const char *item; (item = mtp_next_item(&text, " ")); levels++) {
        uint64_t at_level;
        if (!mtp_parse_u64(item, &at_level) || at_level > UINT64_MAX - sum)
            return false;
        sum += at_level;
    }
    if (levels > 0)
        *busy_us = sum;
    return levels > 0;
}

bool mtp_adreno_parse_gpubusy(char *text, uint64_t *percent)
{
    const char *busy_text = mtp_next_item(&text, " ");
    const char *total_text = mtp_next_item(&text, " ");
    uint64_t busy, total;
    if (!total_text || !mtp_parse_u64(busy_text, &busy) || !mtp_parse_u64(total_text, &total))
        return false;
    /* Both are 0 while the GPU is off. */
    *percent = total ? mtp_scale(100, MTP_MIN(busy, total), total) : 0;
    return true;
}

bool mtp_adreno_busy_us(uint64_t *busy_us)
{
    char text[1024];
    return mtp_read_text(text, sizeof text, MTP_KGSL_SYSFS "/gpu_clock_stats") == 0 &&
           mtp_adreno_parse_clock_stats(text, busy_us);
}

bool mtp_adreno_recent_busy_percent(uint64_t *percent)
{
    char text[64];
    return mtp_read_text(text, sizeof text, MTP_KGSL_SYSFS "/gpubusy") == 0 &&
           mtp_adreno_parse_gpubusy(text, percent);
}
