/* How a figure varies over the runs of --repeat. */
#ifndef MTP_RESULT_SPREAD_H
#define MTP_RESULT_SPREAD_H

#include "result/result.h"

#define MAX_RUNS 1000

struct spread {
    bool known; /* in every run */
    uint64_t median, min, max;
    uint64_t values[MAX_RUNS];
};

/* One of the values: of two in the middle, the lower unless `upper`. */
uint64_t median_of(const uint64_t *values, size_t count, bool upper);
/* `region` may be NULL. */
void spread_of(const struct report *report, const char *region, const char *source,
               enum mtp_direction direction, struct spread *spread);
/* The run whose first figure is the median. */
struct result *median_run(struct result *runs, size_t count);

#endif
