/* Works out the unit and the clock of the profiler's time stamps, from their spacing and their arrival. */
#ifndef MTP_SOURCES_QPROF_TIMEBASE_H
#define MTP_SOURCES_QPROF_TIMEBASE_H

#include "os/base.h"

/* What to add to a time on each of the system's clocks to get one on ours. */
struct mtp_qprof_clocks {
    double offsets_ns[3];
};

struct mtp_qprof_timebase {
    double period_ns; /* between two samples */
    double unit_ns;   /* of a stamp; 0 until it is known */
    double offset_ns;
    bool anchored, on_known_clock;
};

/* How one metric's stamps have been spaced. */
struct mtp_qprof_spacing {
    uint64_t last_stamp;
    double unit_ns;
    unsigned streak;
};

struct mtp_qprof_clocks mtp_qprof_read_clocks(void);
/* Takes a metric's next stamp, and fixes the unit once several steps in a row agree on it. */
void mtp_qprof_learn_unit(struct mtp_qprof_timebase *timebase, struct mtp_qprof_spacing *spacing,
                          uint64_t stamp);
/* Takes the newest stamp of a batch, once the unit is known. */
void mtp_qprof_learn_clock(struct mtp_qprof_timebase *timebase, uint64_t stamp, uint64_t arrival_ns,
                           const struct mtp_qprof_clocks *clocks);
/* On our clock, and no later than `arrival_ns`. */
uint64_t mtp_qprof_time_of(const struct mtp_qprof_timebase *timebase, uint64_t stamp, uint64_t arrival_ns);

#endif
