#include "sources/qprof/timebase.h"

#include "os/clock.h"

#define MAX_DELAY_NS 3e9 /* from a sample to its arrival */

enum {
    AGREEING_STEPS = 3
};

/* Nanoseconds, ticks of Qualcomm's 19.2 MHz timer, microseconds and milliseconds. */
static const double units_ns[] = {1, 1e9 / 19.2e6, 1e3, 1e6};

struct mtp_qprof_clocks mtp_qprof_read_clocks(void)
{
    double now_ns = (double)mtp_now_ns();
    return (struct mtp_qprof_clocks){
        {0, now_ns - (double)mtp_clock_ns(CLOCK_MONOTONIC), now_ns - (double)mtp_clock_ns(CLOCK_REALTIME)}};
}

static double unit_that_fits(uint64_t step, double period_ns)
{
    for (size_t i = 0; i < MTP_COUNT(units_ns); i++) {
        double step_ns = (double)step * units_ns[i];
        if (step_ns >= period_ns / 2 && step_ns <= period_ns * 2)
            return units_ns[i];
    }
    return 0;
}

void mtp_qprof_learn_unit(struct mtp_qprof_timebase *timebase, struct mtp_qprof_spacing *spacing,
                          uint64_t stamp)
{
    double unit_ns = unit_that_fits(mtp_rise(spacing->last_stamp, stamp), timebase->period_ns);
    spacing->streak = unit_ns == spacing->unit_ns ? spacing->streak + 1 : 1;
    spacing->unit_ns = unit_ns;
    spacing->last_stamp = stamp;
    if (timebase->unit_ns == 0 && spacing->streak >= AGREEING_STEPS)
        timebase->unit_ns = unit_ns;
}

static bool is_credible(const struct mtp_qprof_timebase *timebase, double delay_ns)
{
    return delay_ns >= -timebase->period_ns && delay_ns <= MAX_DELAY_NS;
}

/* On a clock that we do not know, the batch that came soonest is taken to have come at once. */
void mtp_qprof_learn_clock(struct mtp_qprof_timebase *timebase, uint64_t stamp, uint64_t arrival_ns,
                           const struct mtp_qprof_clocks *clocks)
{
    double largest_ns = (double)arrival_ns - (double)stamp * timebase->unit_ns;
    if (timebase->anchored && is_credible(timebase, largest_ns - timebase->offset_ns)) {
        if (!timebase->on_known_clock)
            timebase->offset_ns = MTP_MIN(timebase->offset_ns, largest_ns);
        return;
    }
    timebase->anchored = true;
    timebase->on_known_clock = false;
    timebase->offset_ns = largest_ns;
    for (size_t i = 0; i < MTP_COUNT(clocks->offsets_ns) && !timebase->on_known_clock; i++) {
        timebase->on_known_clock = is_credible(timebase, largest_ns - clocks->offsets_ns[i]);
        if (timebase->on_known_clock)
            timebase->offset_ns = clocks->offsets_ns[i];
    }
}

uint64_t mtp_qprof_time_of(const struct mtp_qprof_timebase *timebase, uint64_t stamp, uint64_t arrival_ns)
{
    double time_ns = (double)stamp * timebase->unit_ns + timebase->offset_ns;
    if (time_ns >= (double)arrival_ns)
        return arrival_ns;
    return time_ns > 0 ? (uint64_t)time_ns : 0;
}
