/* What the width probes found since the device booted, so that only the first run waits for them. */
#ifndef MTP_CPU_PROBE_CACHE_H
#define MTP_CPU_PROBE_CACHE_H

#include "cpu/width_probe.h"

bool mtp_probe_cache_find(uint32_t midr, bool user_only, struct mtp_width_probe *probe);
/* Where no file can be written, it lasts as long as this process. */
void mtp_probe_cache_add(uint32_t midr, bool user_only, const struct mtp_width_probe *probe);

#endif
