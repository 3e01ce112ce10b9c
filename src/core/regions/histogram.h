/* Percentiles of any number of values, in bounded memory. All zero is an empty histogram. */
#ifndef MTP_CORE_REGIONS_HISTOGRAM_H
#define MTP_CORE_REGIONS_HISTOGRAM_H

#include "os/base.h"

struct mtp_histogram {
    uint64_t count, max;
    struct mtp_bucket *octaves[58]; /* each made when first needed */
};

/* False when out of memory. */
bool mtp_histogram_add(struct mtp_histogram *histogram, uint64_t value);
/* By nearest rank. It is one of the values added, and within 0.8% of the true one. */
uint64_t mtp_histogram_percentile(const struct mtp_histogram *histogram, unsigned percent);
void mtp_histogram_free(struct mtp_histogram *histogram);

#endif
