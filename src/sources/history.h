/* Running totals over time, for rows whose data arrives late. */
#ifndef MTP_SOURCES_HISTORY_H
#define MTP_SOURCES_HISTORY_H

#include "sources/source.h"

struct mtp_point {
    uint64_t time_ns;
    uint64_t bytes[MTP_DIRECTIONS];
};

/* When it is full, the older half is thinned: old spans lose resolution, never bytes. */
struct mtp_history {
    /* Its points are far apart. A window then takes the whole of the step at either end, since work that
     * begins and ends with the window is anything but even over those. */
    bool stepwise;
    size_t count;
    struct mtp_point points[16384];
};

void mtp_history_add(struct mtp_history *history, uint64_t time_ns, const uint64_t bytes[MTP_DIRECTIONS]);
/* The time of the last point, or 0. */
uint64_t mtp_history_end(const struct mtp_history *history);
/* The first point later than `time_ns`, or NULL. */
const struct mtp_point *mtp_history_after(const struct mtp_history *history, uint64_t time_ns);
/* The time of the last point that is not, or 0. */
uint64_t mtp_history_floor(const struct mtp_history *history, uint64_t time_ns);
/* Linear between points, and level outside them. */
void mtp_history_at(const struct mtp_history *history, uint64_t time_ns, uint64_t bytes[MTP_DIRECTIONS]);

#endif
