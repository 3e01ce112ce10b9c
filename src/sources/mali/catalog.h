/* Counters and derived metrics by Arm's names. */
#ifndef MTP_SOURCES_MALI_CATALOG_H
#define MTP_SOURCES_MALI_CATALOG_H

#include "sources/mali/sample.h"

struct mtp_mali_entry {
    const char *name, *unit;
    const char *formula; /* NULL for a hardware counter */
    uint16_t layouts;    /* a bit for each enum mtp_mali_layout */
    uint8_t block, index;
    uint8_t weight; /* events for each count */
};

/* Hardware counters by block and index, and then metrics. Ends with a NULL name. */
extern const struct mtp_mali_entry mtp_mali_catalog[];

static inline bool mtp_mali_layout_has(enum mtp_mali_layout layout, const struct mtp_mali_entry *entry)
{
    return entry->layouts >> layout & 1;
}

/* In any letter case. NULL if the layout has none of that name. */
const struct mtp_mali_entry *mtp_mali_find(enum mtp_mali_layout layout, const char *name, size_t length);

#endif
