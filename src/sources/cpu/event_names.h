/* The names of CPU events that need no sysfs. */
#ifndef MTP_SOURCES_CPU_EVENT_NAMES_H
#define MTP_SOURCES_CPU_EVENT_NAMES_H

#include "os/base.h"

struct mtp_event_name {
    const char *name; /* NULL ends a table */
    uint32_t type, config;
};

/* The kernel's own, as perf and simpleperf spell them. */
extern const struct mtp_event_name mtp_generic_events[];
/* Arm's common and recommended events. A core need not have them all. */
extern const struct mtp_event_name mtp_arm_events[];

/* Letter case, and the difference between - and _, do not matter. */
bool mtp_same_event_name(const char *a, const char *b);
const struct mtp_event_name *mtp_find_event_name(const struct mtp_event_name *table, const char *name);
/* The name in either table that is a few slips away from `name`, or NULL. */
const char *mtp_nearest_event_name(const char *name, bool arm);

#endif
