/* What the cpu source has to tell beyond the contract of source.h. */
#ifndef MTP_SOURCES_CPU_CPU_H
#define MTP_SOURCES_CPU_CPU_H

#include "cpu/event_plan.h"
#include "sources/source.h"

/* The events and widths behind its rows. NULL for another source, or one that counts only raw events. */
const struct mtp_event_plans *mtp_cpu_source_plans(const struct mtp_source *source);

#endif
