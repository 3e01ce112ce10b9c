#include "sources/mali/catalog.h"

#include <strings.h>

#define ON(layout) (1 << MTP_MALI_##layout)
#define SPAN(first, last) (2 * ON(last) - ON(first))
#define ALL SPAN(G71, G1)

#define COUNTER(block, index, name, unit, weight, layouts)                                                   \
    {#name, #unit, NULL, layouts, MTP_MALI_##block, index, weight},
#define METRIC(name, unit, layouts, formula) {#name, unit, formula, layouts},

const struct mtp_mali_entry mtp_mali_catalog[] = {
#include "sources/mali/counters.def"
#include "sources/mali/metrics.def"
    {0},
};

const struct mtp_mali_entry *mtp_mali_find(enum mtp_mali_layout layout, const char *name, size_t length)
{
    for (const struct mtp_mali_entry *entry = mtp_mali_catalog; entry->name; entry++)
        if (mtp_mali_layout_has(layout, entry) && !strncasecmp(entry->name, name, length) &&
            !entry->name[length])
            return entry;
    return NULL;
}
