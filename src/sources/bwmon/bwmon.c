/* The bwmon source: the bandwidth monitors that steer a Snapdragon's memory clocks, through their
 * tracepoint. The facts are from drivers/soc/qcom/dcvs/bwmon.c of Qualcomm's kernels. */
#include "os/clock.h"
#include "os/text.h"
#include "os/tracefs.h"
#include "sources/bwmon/report.h"
#include "sources/source.h"

#include <stdlib.h>
#include <string.h>

#define WINDOW_NS (50 * MTP_MILLISECOND) /* a monitor reports at least this often */
#define MAX_SILENCE_NS MTP_SECOND
#define WAIT_STEP_NS (10 * MTP_MILLISECOND)

struct monitor {
    char name[MTP_BWMON_NAME_SIZE];
    enum mtp_bwmon_place place;
    uint64_t reported_ns;
    bool lost_events; /* since then */
};

struct bwmon {
    struct mtp_trace *trace;
    struct mtp_row *row; /* NULL while the monitors are being found */
    /* Monitors in different places see the same bytes, so only those in one are added up. */
    enum mtp_bwmon_place place;
    struct monitor monitors[8];
    size_t monitor_count;
};

static struct monitor *find_monitor(struct bwmon *state, const struct mtp_bwmon_report *report)
{
    for (size_t i = 0; i < state->monitor_count; i++)
        if (!strcmp(state->monitors[i].name, report->name))
            return &state->monitors[i];
    if (report->place == MTP_BWMON_ELSEWHERE || state->monitor_count == MTP_COUNT(state->monitors))
        return NULL;
    struct monitor *monitor = &state->monitors[state->monitor_count++];
    mtp_copy(monitor->name, sizeof monitor->name, report->name);
    monitor->place = report->place;
    if (!state->row)
        state->place = MTP_MAX(state->place, report->place);
    return monitor;
}

static void count_report(struct mtp_row *row, const struct monitor *monitor,
                         const struct mtp_bwmon_report *report, uint64_t time_ns)
{
    uint64_t span_ns = mtp_rise(monitor->reported_ns, time_ns);
    if (monitor->lost_events || span_ns > MAX_SILENCE_NS) {
        span_ns = MTP_MIN(span_ns, report->window_ns);
        mtp_row_known_until(row, time_ns - span_ns);
        mtp_row_incident(row, MTP_NOTE_EVENTS_LOST, MTP_ON_ALL,
                         "a monitor's reports were lost or did not come, and that time is left out");
    } else if (span_ns > report->window_ns + report->window_ns / 4) {
        mtp_row_note(row, MTP_NOTE_PEAK_RATE, MTP_ON_ALL,
                     "this chip reports only its busiest %.3g ms between two reports, and that peak is taken "
                     "for the whole time: a bursty load comes out far too high",
                     (double)report->window_ns / MTP_MILLISECOND);
    }
    mtp_add_bytes(row->totals.bytes, MTP_TOTAL, mtp_scale(report->bytes_per_second, span_ns, MTP_SECOND));
    mtp_row_known_until(row, time_ns);
}

static void take_event(const struct mtp_trace_event *event, void *user)
{
    struct bwmon *state = user;
    struct mtp_bwmon_report report;
    if (!event->fields || !mtp_bwmon_parse(event->fields, &report)) {
        for (size_t i = 0; i < state->monitor_count; i++)
            state->monitors[i].lost_events = true;
        return;
    }
    struct monitor *monitor = find_monitor(state, &report);
    if (!monitor)
        return;
    if (state->row && monitor->place == state->place)
        count_report(state->row, monitor, &report, event->time_ns);
    monitor->reported_ns = event->time_ns;
    monitor->lost_events = false;
}

/* The time that all the counted monitors have reported up to, or 0. */
static uint64_t reported_until(const struct bwmon *state)
{
    uint64_t time_ns = state->monitor_count ? UINT64_MAX : 0;
    for (size_t i = 0; i < state->monitor_count; i++)
        if (state->monitors[i].place == state->place)
            time_ns = MTP_MIN(time_ns, state->monitors[i].reported_ns);
    return time_ns;
}

static int wait_for_reports(struct bwmon *state, uint64_t until_ns, struct mtp_error *err)
{
    for (;; mtp_sleep_ns(WAIT_STEP_NS)) {
        bool last_try = mtp_now_ns() > until_ns + MAX_SILENCE_NS;
        int rc = mtp_trace_drain(state->trace, take_event, state, err);
        if (rc || last_try || reported_until(state) >= until_ns)
            return rc;
    }
}

static void describe(struct mtp_source *source)
{
    const struct bwmon *state = source->state;
    struct mtp_row *row = state->row;
    mtp_copy(row->method, sizeof row->method,
             "bw_hwmon_meas: total = MiB/s x time since the last report, of");
    const char *before = " ";
    for (size_t i = 0; i < state->monitor_count; i++) {
        if (state->monitors[i].place == state->place) {
            mtp_append(row->method, sizeof row->method, "%s%s", before, state->monitors[i].name);
            before = " + ";
        }
    }
    row->resolution_ns = WINDOW_NS;
    mtp_row_note(row, MTP_NOTE_FROM_RATES, MTP_ON_ALL,
                 "derived from rates that are reported about every 50 ms; %s",
                 state->place == MTP_BWMON_DDR ? "the monitor may not see every engine and channel"
                                               : "the monitors see only the CPUs' traffic");
    mtp_row_note(row, MTP_NOTE_NO_SPLIT, MTP_ON_SPLIT, "the monitors count reads and writes together");
    mtp_source_fact(source, "checked_on_hardware", "no: it has run only on a simulated tracepoint");
}

static int bwmon_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    static const char *const systems[] = {"dcvs", "power", NULL};
    (void)request;
    struct bwmon *state = source->state = calloc(1, sizeof *state);
    if (!state)
        return mtp_fail_memory(err);
    /* The monitors name themselves only in their reports, so listen until each has had its turn. */
    int rc = mtp_trace_open(systems, "bw_hwmon_meas", &state->trace, err);
    if (rc || (rc = wait_for_reports(state, mtp_now_ns() + 2 * WINDOW_NS, err)))
        return rc;
    if (state->monitor_count == 0)
        return mtp_fail(err, MTP_E_IO, "no DDR or system-cache monitor reported through bw_hwmon_meas");
    state->row = mtp_source_add_row(source, "bwmon", state->place == MTP_BWMON_DDR ? "dram" : "system_cache",
                                    "system");
    rc = mtp_row_arrives_late(state->row, err);
    if (rc)
        return rc;
    mtp_row_known_until(state->row, reported_until(state));
    source->poll_ns = WINDOW_NS;
    describe(source);
    return 0;
}

static int bwmon_read(struct mtp_source *source, struct mtp_error *err)
{
    struct bwmon *state = source->state;
    return mtp_trace_drain(state->trace, take_event, state, err);
}

static void bwmon_settle(struct mtp_source *source, uint64_t stop_ns)
{
    struct mtp_error ignored; /* the read that follows meets it again */
    wait_for_reports(source->state, stop_ns, &ignored);
}

static void bwmon_close(struct mtp_source *source)
{
    struct bwmon *state = source->state;
    if (state)
        mtp_trace_close(state->trace);
    free(state);
}

const struct mtp_source_ops mtp_bwmon_ops = {
    .name = "bwmon",
    .engine = "system",
    .flags = MTP_SOURCE_WHEN_NAMED,
    .open = bwmon_open,
    .read = bwmon_read,
    .close = bwmon_close,
    .settle = bwmon_settle,
};
