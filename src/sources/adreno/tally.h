/* From two readings of counters that may clear or wrap, to how far they rose. */
#ifndef MTP_SOURCES_ADRENO_TALLY_H
#define MTP_SOURCES_ADRENO_TALLY_H

#include "sources/adreno/kgsl.h"

/* What is known of the GPU's power since the last reading. Each power-up clears the bus counters. */
enum mtp_adreno_power {
    MTP_POWER_STAYED_ON, /* the driver says so */
    MTP_POWER_CYCLED,
    MTP_POWER_LIKELY_ON, /* it does not say, but the idle timer cannot have run out */
    MTP_POWER_MAY_HAVE_SLEPT,
};

enum mtp_adreno_verdict {
    MTP_RISE_EXACT,
    MTP_RISE_AFTER_RESET, /* this and the next two: the rise is a lower bound */
    MTP_RISE_MAY_HIDE_RESET,
    MTP_RISE_MAY_HIDE_WRAP,
    MTP_RISE_ABSURD, /* the rise is 0 */
};

struct mtp_adreno_tally {
    uint64_t last, rise;
    unsigned width; /* in bits, once it has been seen to wrap */
    bool primed;    /* `last` can be counted from */
};

/* The driver joins two registers with no retry, so a reading that carried may be 2^32 too high. */
bool mtp_adreno_may_be_torn(const struct mtp_adreno_tally *tally, uint64_t value);
/* Sets `rise` in counters that clear together. */
enum mtp_adreno_verdict mtp_adreno_advance(struct mtp_adreno_tally *tallies,
                                           const struct mtp_kgsl_reading *readings, size_t count,
                                           enum mtp_adreno_power power, uint64_t elapsed_ns);

#endif
