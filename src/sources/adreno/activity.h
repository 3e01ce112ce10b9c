/* The GPU's clock and load, from sysfs. Neither needs the perfcounter switch, or wakes the GPU. */
#ifndef MTP_SOURCES_ADRENO_ACTIVITY_H
#define MTP_SOURCES_ADRENO_ACTIVITY_H

#include "os/base.h"

bool mtp_adreno_clock_hz(uint64_t *hz);
/* A running total. */
bool mtp_adreno_busy_us(uint64_t *busy_us);
/* Over the driver's last finished window of about a second. */
bool mtp_adreno_recent_busy_percent(uint64_t *percent);

/* The driver's last finished window. Both are 0 while the GPU is off. */
struct mtp_adreno_load {
    uint64_t busy_us, total_us;
};

/* Whether the GPU has worked since a start, which tells stuck counters from an idle GPU. Qualcomm's policy
 * keeps the busy time from the shell, so a busy window of gpubusy that ends after the start serves in its
 * place. */
struct mtp_adreno_work {
    bool seen;
    bool knows_busy_time, knows_load;
    uint64_t first_busy_us;
    struct mtp_adreno_load first_load;
};

void mtp_adreno_work_start(struct mtp_adreno_work *work);
/* Look before reading the counters, so that they have seen whatever work this has. */
void mtp_adreno_work_look(struct mtp_adreno_work *work);

/* The texts of gpu_clock_stats and gpubusy, which are cut up in place. */
bool mtp_adreno_parse_clock_stats(char *text, uint64_t *busy_us);
bool mtp_adreno_parse_gpubusy(char *text, struct mtp_adreno_load *load);

#endif
