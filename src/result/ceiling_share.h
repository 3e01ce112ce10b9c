/* How near the ceiling a region runs, and what follows from that. docs/calibration.md has the rules. */
#ifndef MTP_RESULT_CEILING_SHARE_H
#define MTP_RESULT_CEILING_SHARE_H

#include "result/checks.h"

#include <stdio.h>

enum ceiling_verdict {
    NO_VERDICT,
    AT_LIMIT,
    AT_ONE_CORE_LIMIT,
    NOT_LIMITED,
    ABOVE_CEILING,
};

struct ceiling_share {
    double bytes_per_s; /* NaN if there is no rate */
    double share;       /* NaN also if there is no ceiling */
    enum ceiling_verdict verdict;
};

/* The word of JSON results, or NULL. */
const char *ceiling_verdict_name(enum ceiling_verdict verdict);
struct ceiling_share measured_share(const struct result *result, const struct region_result *region,
                                    size_t row);
/* Of the rate that the expected bytes imply. */
struct ceiling_share implied_share(const struct result *result, const struct expectation *expectation);

/* A sentence for each region that has a share, and for each expectation that has no measured rate beside it.
 */
void print_ceiling_shares(FILE *out, const struct report *report);

#endif
