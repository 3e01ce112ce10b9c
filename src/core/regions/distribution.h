/* The mean, percentiles and maximum of any number of values, in bounded memory. All zero is empty. */
#ifndef MTP_CORE_REGIONS_DISTRIBUTION_H
#define MTP_CORE_REGIONS_DISTRIBUTION_H

#include "os/base.h"

/* Up to this many values are kept as they are. From then on they are counted in buckets that are 0.8% wide.
 */
#define MTP_EXACT_VALUES 4096

struct mtp_distribution {
    uint64_t count, max;
    double sum;
    uint64_t *values;
    struct mtp_bucket **octaves; /* in place of the values; each is made when first needed */
};

enum mtp_statistic {
    MTP_MEAN,
    MTP_MEDIAN,
    MTP_P95,
    MTP_MAXIMUM,
    MTP_STATISTICS,
};

/* The true figure lies between `least` and `most`. */
struct mtp_estimate {
    uint64_t value, least, most;
};

/* False when out of memory. */
bool mtp_distribution_add(struct mtp_distribution *distribution, uint64_t value);
/* Percentiles are by nearest rank. */
void mtp_distribution_describe(struct mtp_distribution *distribution,
                               struct mtp_estimate statistics[MTP_STATISTICS]);
void mtp_distribution_free(struct mtp_distribution *distribution);

#endif
