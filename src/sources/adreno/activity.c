#include "sources/adreno/activity.h"

#include "os/file.h"
#include "os/text.h"
#include "sources/adreno/kgsl.h"

#include <string.h>

enum {
    WORK_US = 20000 /* no GPU is busy for this long without touching memory */
};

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

bool mtp_adreno_parse_gpubusy(char *text, struct mtp_adreno_load *load)
{
    const char *busy_text = mtp_next_item(&text, " ");
    const char *total_text = mtp_next_item(&text, " ");
    return total_text && mtp_parse_u64(busy_text, &load->busy_us) &&
           mtp_parse_u64(total_text, &load->total_us);
}

bool mtp_adreno_busy_us(uint64_t *busy_us)
{
    char text[1024];
    return mtp_read_text(text, sizeof text, MTP_KGSL_SYSFS "/gpu_clock_stats") == 0 &&
           mtp_adreno_parse_clock_stats(text, busy_us);
}

static bool read_recent_load(struct mtp_adreno_load *load)
{
    char text[64];
    return mtp_read_text(text, sizeof text, MTP_KGSL_SYSFS "/gpubusy") == 0 &&
           mtp_adreno_parse_gpubusy(text, load);
}

bool mtp_adreno_recent_busy_percent(uint64_t *percent)
{
    struct mtp_adreno_load load;
    if (!read_recent_load(&load))
        return false;
    *percent = load.total_us ? mtp_scale(100, MTP_MIN(load.busy_us, load.total_us), load.total_us) : 0;
    return true;
}

void mtp_adreno_work_start(struct mtp_adreno_work *work)
{
    *work = (struct mtp_adreno_work){0};
    work->knows_busy_time = mtp_adreno_busy_us(&work->first_busy_us);
    work->knows_load = !work->knows_busy_time && read_recent_load(&work->first_load);
}

void mtp_adreno_work_look(struct mtp_adreno_work *work)
{
    uint64_t busy_us;
    struct mtp_adreno_load load;
    if (work->seen)
        return;
    if (work->knows_busy_time && mtp_adreno_busy_us(&busy_us))
        work->seen = mtp_rise(work->first_busy_us, busy_us) > WORK_US;
    else if (work->knows_load && read_recent_load(&load))
        work->seen = load.busy_us > WORK_US && memcmp(&load, &work->first_load, sizeof load) != 0;
}
