/* The GPU's clock and load, from sysfs. Neither needs the perfcounter switch, or wakes the GPU. */
#ifndef MTP_SOURCES_ADRENO_ACTIVITY_H
#define MTP_SOURCES_ADRENO_ACTIVITY_H

#include "os/base.h"

bool mtp_adreno_clock_hz(uint64_t *hz);
/* A running total. */
bool mtp_adreno_busy_us(uint64_t *busy_us);
/* Over the driver's last finished window of about a second. */
bool mtp_adreno_recent_busy_percent(uint64_t *percent);

/* The texts of gpu_clock_stats and gpubusy, which are cut up in place. */
bool mtp_adreno_parse_clock_stats(char *text, uint64_t *busy_us);
bool mtp_adreno_parse_gpubusy(char *text, uint64_t *percent);

#endif
