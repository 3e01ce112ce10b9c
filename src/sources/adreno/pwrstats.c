#include "sources/adreno/pwrstats.h"

#include "os/clock.h"
#include "sources/history.h"

#include <stdio.h>

#define GOVERNOR_PERIOD_NS (10 * MTP_MILLISECOND)
/* The governor is silent while the GPU is idle. After this long, that is what silence means. */
#define QUIET_NS (100 * MTP_MILLISECOND)
/* Four counters, of which the governor reads the low words. */
#define MAX_EVENT_BEATS (UINT64_C(4) << 32)

int mtp_adreno_pwrstats_open(struct mtp_adreno_pwrstats *stats, struct mtp_row *row, unsigned beat_bytes,
                             struct mtp_error *err)
{
    static const char *const systems[] = {"kgsl", NULL};
    *stats = (struct mtp_adreno_pwrstats){.row = row, .beat_bytes = beat_bytes};
    int rc = mtp_trace_open(systems, "kgsl_pwrstats", &stats->trace, err);
    if (rc || (rc = mtp_row_arrives_late(row, err)))
        return rc;
    mtp_row_known_until(row, mtp_now_ns());
    row->resolution_ns = GOVERNOR_PERIOD_NS;
    snprintf(row->method, sizeof row->method,
             "data beats from the kgsl_pwrstats tracepoint: total = sum of ram_time x %u B", beat_bytes);
    mtp_row_note(row, MTP_NOTE_GOVERNOR_COUNTS, MTP_ON_ALL,
                 "these are the counts of the GPU's governor, which drops the last ones before each sleep");
    return 0;
}

static void take_event(const struct mtp_trace_event *event, void *user)
{
    struct mtp_adreno_pwrstats *stats = user;
    uint64_t span_us, beats;
    /* Despite its name, ram_time is the beats since the previous event. */
    if (!event->fields || !mtp_trace_field(event->fields, " total=", &span_us) ||
        !mtp_trace_field(event->fields, " ram_time=", &beats) || beats > MAX_EVENT_BEATS) {
        mtp_row_incident(stats->row, MTP_NOTE_EVENTS_LOST, MTP_ON_ALL, "trace events were lost or garbled");
        return;
    }
    uint64_t span_ns = mtp_scale(span_us, MTP_MICROSECOND, 1);
    mtp_row_known_until(stats->row, mtp_rise(span_ns, event->time_ns));
    mtp_add_bytes(stats->row->totals.bytes, MTP_TOTAL, beats * stats->beat_bytes);
    mtp_row_known_until(stats->row, event->time_ns);
    stats->event_ns = event->time_ns;
}

int mtp_adreno_pwrstats_read(struct mtp_adreno_pwrstats *stats, struct mtp_error *err)
{
    uint64_t now_ns = mtp_now_ns();
    int rc = mtp_trace_drain(stats->trace, take_event, stats, err);
    if (rc == 0)
        mtp_row_known_until(stats->row, mtp_rise(QUIET_NS, now_ns));
    return rc;
}

void mtp_adreno_pwrstats_settle(struct mtp_adreno_pwrstats *stats, uint64_t stop_ns)
{
    struct mtp_error ignored; /* the read that follows meets it again */
    while (mtp_adreno_pwrstats_read(stats, &ignored) == 0 && mtp_history_end(stats->row->history) < stop_ns)
        mtp_sleep_ns(GOVERNOR_PERIOD_NS);
}
