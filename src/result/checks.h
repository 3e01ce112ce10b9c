/* --expect, --budget and --skip. */
#ifndef MTP_RESULT_CHECKS_H
#define MTP_RESULT_CHECKS_H

#include "result/result.h"

struct expectation {
    char region[MTP_MAX_REGION_NAME + 1]; /* empty: the whole run */
    uint64_t bytes;
};

struct budget {
    const char *spec;
    char region[MTP_MAX_REGION_NAME + 1];
    const char *source; /* a name or an engine */
    enum mtp_direction direction;
    enum mtp_statistic statistic;
    bool has_statistic; /* without one, a region's figure is its sum over its count */
    bool at_most, strict;
    uint64_t limit_bytes;
};

struct checks {
    struct expectation *expectations;
    size_t expectation_count;
    struct budget *budgets;
    size_t budget_count;
    struct mtp_skip *skips;
    size_t skip_count;
};

/* [REGION=]BYTES */
int checks_add_expectation(struct checks *checks, const char *text, struct mtp_error *err);
/* [REGION:]SOURCE[.DIRECTION][.STATISTIC]<=BYTES, or with <, >= or >. The text must outlive the checks. */
int checks_add_budget(struct checks *checks, const char *text, struct mtp_error *err);
/* [REGION=]COUNT */
int checks_add_skip(struct checks *checks, const char *text, struct mtp_error *err);
void checks_free(struct checks *checks);

/* Measured over expected, for a region per instance. NaN if it is unknown. */
double expectation_ratio(const struct expectation *expectation, const struct result *result, size_t row,
                         enum mtp_direction direction);

/* All the doubts of one instance's bytes in a region's figure. `shared_once` is for its sum over its count.
 */
unsigned instance_doubts(const struct figure *figure, enum mtp_direction direction, bool shared_once);

struct verdict {
    bool passed, has_figure;
    uint64_t measured_bytes; /* with --repeat, the median */
    char text[400];
};

void judge_budget(const struct budget *budget, const struct report *report, struct verdict *verdict);
/* Complains of each broken budget, and returns the exit status that follows from them and `status`. */
int enforce_budgets(const struct report *report, int status);

#endif
