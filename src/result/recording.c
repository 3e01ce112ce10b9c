#include "result/recording.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "result/writers.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    LINES_THAT_FIT = 100 /* in the output's buffer, at up to 650 bytes each */
};

static void start_line(struct recording *recording, const char *type)
{
    json_object(&recording->json, NULL);
    json_string(&recording->json, "type", type);
    recording->unflushed_lines++;
}

/* If the disk had room again, later bytes would join the line that was cut, so they go nowhere. */
static void stop_after_failure(struct recording *recording)
{
    if (recording->write_errno || !ferror(recording->json.out))
        return;
    recording->write_errno = errno ? errno : EIO;
    int nowhere = mtp_open(O_WRONLY, "/dev/null");
    if (nowhere >= 0)
        dup3(nowhere, fileno(recording->json.out), O_CLOEXEC);
    mtp_close(&nowhere);
}

void recording_end_line(struct recording *recording)
{
    json_end_object(&recording->json);
    stop_after_failure(recording);
}

static void put_totals(struct recording *recording, const char *key, const struct recorded_totals *rows)
{
    struct json *json = &recording->json;
    json_array(json, key);
    for (const struct recorded_totals *row = rows; row < rows + recording->row_count; row++) {
        if (!row->present) {
            json_null(json, NULL);
            continue;
        }
        json_array(json, NULL);
        for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
            json_maybe(json, NULL, row->bytes[direction], mtp_is_known(row->doubts[direction]));
        json_end_array(json);
    }
    json_end_array(json);
}

static void write_queue(struct recording *recording)
{
    for (size_t i = 0; i < recording->queued; i++) {
        start_line(recording, "sample");
        json_uint(&recording->json, "t", recording->queued_ns[i]);
        put_totals(recording, "v", &recording->queue[i * recording->row_count]);
        recording_end_line(recording);
    }
    recording->queued = 0;
}

/* No line overtakes a sample, or a file that is cut short would have regions beyond its totals. */
void recording_line(struct recording *recording, const char *type)
{
    write_queue(recording);
    start_line(recording, type);
}

bool recording_may_spill(const struct recording *recording)
{
    return recording->unflushed_lines > LINES_THAT_FIT;
}

void recording_flush(struct recording *recording)
{
    write_queue(recording);
    recording->unflushed_lines = 0;
    fflush(recording->json.out);
    stop_after_failure(recording);
}

static void write_source(struct recording *recording, size_t row)
{
    struct json *json = &recording->json;
    const struct mtp_figure *figure = mtp_session_latest(recording->run->session, row);
    recording_line(recording, "source");
    json_uint(json, "id", row);
    json_string(json, "name", figure->name);
    json_string(json, "engine", figure->engine);
    json_string(json, "point", figure->point);
    json_string(json, "scope", figure->scope);
    json_string(json, "method", figure->method);
    json_uint(json, "resolution_ns", figure->resolution_ns);
    json_bool(json, "late", figure->late);
    recording_end_line(recording);
}

static void put_clocks(struct json *json, uint64_t start_ns)
{
    char boot_id[64];
    bool has_id = mtp_read_text(boot_id, sizeof boot_id, "/proc/sys/kernel/random/boot_id") == 0;
    uint64_t monotonic_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    uint64_t elapsed_ns = mtp_now_ns() - start_ns;
    uint64_t realtime_ns = mtp_clock_ns(CLOCK_REALTIME);
    json_string(json, "boot_id", has_id ? boot_id : NULL);
    json_uint(json, "boottime", start_ns);
    json_uint(json, "monotonic", monotonic_ns - elapsed_ns);
    json_uint(json, "realtime", realtime_ns - elapsed_ns);
}

void recording_header(struct recording *recording)
{
    struct json *json = &recording->json;
    const struct run *run = recording->run;
    recording_line(recording, "header");
    json_string(json, "format", "memtraffic");
    json_uint(json, "version", 1);
    json_string(json, "program", MTP_VERSION);
    json_strings(json, "command", run->options->config.request.command);
    json_maybe(json, "pid", (uint64_t)run->command_pid, run->command_pid != 0);
    json_device(json);
    put_clocks(json, mtp_session_start_ns(run->session));
    json_uint(json, "interval_ns", run->options->interval_ns);
    json_array(json, "unavailable");
    for (size_t i = 0; mtp_session_absent(run->session, i); i++)
        json_absent(json, mtp_session_absent(run->session, i));
    json_end_array(json);
    recording_end_line(recording);
    recording->row_count = mtp_session_source_count(run->session);
    for (size_t row = 0; row < recording->row_count; row++)
        write_source(recording, row);
    recording_flush(recording);
}

static void write_quality_if_changed(struct recording *recording, size_t row, const struct mtp_figure *figure,
                                     uint64_t time_ns)
{
    uint64_t hash = mtp_hash((const char *)figure->doubts, sizeof figure->doubts);
    for (size_t i = 0; i < figure->note_count; i++)
        hash = hash * 31 + (uintptr_t)figure->notes[i].code;
    if (hash == recording->rows[row].state_hash)
        return;
    recording->rows[row].state_hash = hash;
    recording_line(recording, "quality");
    json_uint(&recording->json, "t", time_ns);
    json_uint(&recording->json, "source", row);
    json_quality(&recording->json, figure->doubts);
    json_notes(&recording->json, "notes", figure->notes, figure->note_count);
    recording_end_line(recording);
}

static struct recorded_totals totals_of(const uint64_t bytes[MTP_DIRECTIONS],
                                        const uint8_t doubts[MTP_DIRECTIONS])
{
    struct recorded_totals totals = {.present = true};
    memcpy(totals.bytes, bytes, sizeof totals.bytes);
    memcpy(totals.doubts, doubts, sizeof totals.doubts);
    return totals;
}

/* Where the rows of the next sample go. */
static struct recorded_totals *next_in_queue(struct recording *recording)
{
    return &recording->queue[recording->queued * recording->row_count];
}

static void queue_sample(struct recording *recording, uint64_t time_ns)
{
    recording->queued_ns[recording->queued++] = time_ns;
    if (recording->queued == RECORDING_QUEUE_LENGTH)
        write_queue(recording);
}

static void queue_late_points(struct recording *recording, size_t row, const struct mtp_figure *figure)
{
    struct mtp_point point;
    while (mtp_session_late_point(recording->run->session, row, recording->rows[row].last_ns, &point)) {
        struct recorded_totals *rows = next_in_queue(recording);
        memset(rows, 0, recording->row_count * sizeof *rows);
        rows[row] = totals_of(point.bytes, figure->doubts);
        queue_sample(recording, point.time_ns);
        recording->rows[row].last_ns = point.time_ns;
    }
}

/* The model has counts only at markers and at the end. */
static bool is_current(const struct mtp_figure *figure, bool last)
{
    return last || !(figure->stale || (figure->doubts[MTP_TOTAL] & MTP_DOUBT_MODELLED));
}

void recording_sample(struct recording *recording, uint64_t time_ns, bool last)
{
    for (size_t row = 0; row < recording->row_count; row++) {
        const struct mtp_figure *figure = mtp_session_latest(recording->run->session, row);
        if (!is_current(figure, last))
            continue;
        write_quality_if_changed(recording, row, figure, time_ns);
        if (figure->late)
            queue_late_points(recording, row, figure);
    }
    struct recorded_totals *rows = next_in_queue(recording);
    bool any = false;
    for (size_t row = 0; row < recording->row_count; row++) {
        const struct mtp_figure *figure = mtp_session_latest(recording->run->session, row);
        rows[row] = totals_of(figure->bytes, figure->doubts);
        rows[row].present = is_current(figure, last) && (last || !figure->late);
        any |= rows[row].present;
    }
    if (any)
        queue_sample(recording, time_ns);
    if (last)
        write_queue(recording);
}

static void put_instance_ends(struct recording *recording, const struct mtp_instance *instance)
{
    static const uint8_t no_doubts[MTP_DIRECTIONS];
    struct recorded_totals from[MTP_MAX_ROWS] = {0};
    struct recorded_totals bytes[MTP_MAX_ROWS] = {0};
    for (size_t row = 0; row < recording->row_count; row++) {
        if (!(instance->read_rows >> row & 1))
            continue;
        const uint8_t *doubts = mtp_session_latest(recording->run->session, row)->doubts;
        /* Having no figure at all may only mean that the last sample is older than this instance. */
        if (!mtp_is_known(doubts[MTP_READ] & doubts[MTP_TOTAL]) && instance->bytes[row][MTP_TOTAL])
            doubts = no_doubts;
        from[row] = totals_of(instance->from[row], doubts);
        bytes[row] = totals_of(instance->bytes[row], doubts);
    }
    json_uint(&recording->json, "t1", instance->end_ns);
    put_totals(recording, "from", from);
    put_totals(recording, "bytes", bytes);
}

void recording_instance(const struct mtp_instance *instance, void *user)
{
    struct recording *recording = user;
    struct json *json = &recording->json;
    recording_line(recording, instance->finished ? "region" : "unfinished");
    json_string(json, "name", instance->name);
    json_int(json, "pid", instance->pid);
    json_int(json, "tid", instance->tid);
    json_uint(json, "t0", instance->start_ns);
    if (instance->finished)
        put_instance_ends(recording, instance);
    recording_end_line(recording);
}

void recording_end(struct recording *recording, const struct report *report)
{
    const struct run *run = recording->run;
    for (size_t i = 0; i < run->server.ledger.count; i++)
        mtp_tally_each_open(run->server.ledger.tallies[i], recording_instance, recording);
    recording_line(recording, "end");
    json_uint(&recording->json, "t", mtp_session_start_ns(run->session) + report->result->duration_ns);
    json_maybe(&recording->json, "exit_status", (uint64_t)run->exit_status, run->exit_status >= 0);
    write_json(&recording->json, "result", report);
    recording_end_line(recording);
    recording_flush(recording);
}
