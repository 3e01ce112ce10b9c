/* The formulas of metrics.def: whole numbers, names, + - * /, brackets, min() and max().
 *
 * A name is a counter, another metric, or one of `cores`, `slices`, `beat_bytes` and `seconds`. A difference
 * stops at 0, since the counters of one dump are not all taken in the same cycle. */
#ifndef MTP_SOURCES_MALI_FORMULA_H
#define MTP_SOURCES_MALI_FORMULA_H

#include "sources/mali/catalog.h"

struct mtp_mali_inputs {
    const struct mtp_mali_gpu *gpu;
    double seconds;
    /* Called for every hardware counter that the entry depends on, whatever their values. */
    double (*count)(const struct mtp_mali_entry *counter, void *user);
    void *user;
};

/* NaN if it is undefined, such as a share of no cycles. */
double mtp_mali_evaluate(const struct mtp_mali_entry *entry, const struct mtp_mali_inputs *inputs);

#endif
