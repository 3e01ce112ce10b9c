/* Tells counters that firmware has stopped refreshing from a quiet moment. */
#ifndef MTP_SOURCES_DRAM_PULSE_H
#define MTP_SOURCES_DRAM_PULSE_H

#include "os/clock.h"
#include "sources/source.h"

struct mtp_pulse {
    uint64_t moved_ns; /* 0 until it first does */
    unsigned still_reads;
};

/* After each read, with whether something moved that always should. */
static inline void mtp_pulse_check(struct mtp_pulse *pulse, bool moved, struct mtp_row *row)
{
    enum {
        STALE_READS = 4
    };
    uint64_t now_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    if (moved)
        *pulse = (struct mtp_pulse){now_ns};
    else if (pulse->moved_ns && ++pulse->still_reads >= STALE_READS && now_ns - pulse->moved_ns > MTP_SECOND)
        mtp_row_condition(
            row, MTP_NOTE_COUNTER_STALE, MTP_ON_ALL,
            "the counters stood still for over a second, so their driver has stopped updating them");
}

#endif
