#include "result/recording.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/hash.h"
#include "result/writers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LINES_THAT_FIT = 100 /* in the output's buffer, at up to 650 bytes each */
};

bool recording_prepare(struct recording *recording)
{
    size_t rows = recording->row_count = mtp_session_row_count(recording->measurement->session);
    recording->rows = calloc(rows + 1, sizeof *recording->rows);
    recording->queue = calloc(RECORDING_QUEUE_LENGTH * rows + 1, sizeof *recording->queue);
    return recording->rows && recording->queue;
}

void recording_free(struct recording *recording)
{
    free(recording->rows);
    free(recording->queue);
}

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

static void put_bytes(struct json *json, const uint64_t bytes[MTP_DIRECTIONS],
                      const uint8_t doubts[MTP_DIRECTIONS])
{
    json_array(json, NULL);
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        json_maybe(json, NULL, bytes[direction], mtp_is_known(doubts[direction]));
    json_end_array(json);
}

static void start_sample(struct recording *recording, uint64_t time_ns, const struct recorded_totals *rows)
{
    struct json *json = &recording->json;
    start_line(recording, "sample");
    json_uint(json, "t", time_ns);
    json_array(json, "v");
    for (const struct recorded_totals *row = rows; row < rows + recording->row_count; row++) {
        if (row->present)
            put_bytes(json, row->bytes, row->doubts);
        else
            json_null(json, NULL);
    }
    json_end_array(json);
}

static void write_queue(struct recording *recording)
{
    for (size_t i = 0; i < recording->queued; i++) {
        start_sample(recording, recording->queued_ns[i], &recording->queue[i * recording->row_count]);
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
    const struct mtp_figure *figure = mtp_session_latest(recording->measurement->session, row);
    recording_line(recording, "source");
    json_uint(json, "id", row);
    json_string(json, "name", figure->name);
    json_string(json, "engine", figure->engine);
    json_string(json, "point", figure->point);
    json_string(json, "scope", figure->scope);
    if (figure->mode)
        json_string(json, "mode", figure->mode);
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

static void write_events(struct recording *recording)
{
    static const char *const kinds[] = {
        [MTP_COUNTER_TOTAL] = "total", [MTP_COUNTER_GAUGE] = "gauge", [MTP_COUNTER_DERIVED] = "derived"};
    struct mtp_count event;
    for (size_t i = 0; mtp_session_count(recording->measurement->session, i, MTP_WHOLE, &event); i++) {
        recording_line(recording, "event");
        json_uint(&recording->json, "id", i);
        json_event_fields(&recording->json, &event);
        json_string(&recording->json, "kind", kinds[event.counter.kind]);
        recording_end_line(recording);
        recording->has_events = true;
    }
}

void recording_header(struct recording *recording, uint64_t interval_ns)
{
    struct json *json = &recording->json;
    const struct measurement *measurement = recording->measurement;
    const struct mtp_request *request = measurement->request;
    recording_line(recording, "header");
    json_string(json, "format", "memtraffic");
    json_uint(json, "version", 1);
    json_string(json, "program", MTP_VERSION);
    json_strings(json, "command", request->command);
    json_maybe(json, "pid", (uint64_t)measurement->command_pid, measurement->command_pid != 0);
    json_array(json, "pids");
    for (size_t i = 0; request->target == MTP_TARGET_PROCESSES && i < request->id_count; i++)
        json_int(json, NULL, request->ids[i]);
    json_end_array(json);
    json_device(json);
    json_ceiling(json, &measurement->ceiling);
    put_clocks(json, mtp_session_start_ns(measurement->session));
    json_uint(json, "interval_ns", interval_ns);
    json_bool(json, "instance_notes", true);
    json_array(json, "unavailable");
    for (size_t i = 0; mtp_session_absent(measurement->session, i); i++)
        json_absent(json, mtp_session_absent(measurement->session, i));
    json_end_array(json);
    recording_end_line(recording);
    for (size_t row = 0; row < recording->row_count; row++) {
        write_source(recording, row);
        recording->rows[row].incidents_until_ns = mtp_session_start_ns(measurement->session);
    }
    write_events(recording);
    recording_warnings(recording);
    recording_flush(recording);
}

void recording_warnings(struct recording *recording)
{
    struct measurement *measurement = recording->measurement;
    measurement_check_markers(measurement);
    for (; recording->warnings_written < measurement->warning_count; recording->warnings_written++) {
        recording_line(recording, "warning");
        json_uint(&recording->json, "t", mtp_now_ns());
        json_warning_fields(&recording->json, &measurement->warnings[recording->warnings_written]);
        recording_end_line(recording);
    }
}

/* What a source finds at every read is one span, which is written in pieces as it grows. */
static void write_incidents(struct recording *recording, size_t row)
{
    uint64_t written_ns = recording->rows[row].incidents_until_ns;
    struct mtp_incident incident;
    for (size_t cursor = 0;
         mtp_session_incident(recording->measurement->session, row, written_ns, &cursor, &incident);) {
        recording_line(recording, "incident");
        json_uint(&recording->json, "source", row);
        json_string(&recording->json, "code", mtp_note_name(incident.code));
        json_uint(&recording->json, "t0", incident.from_ns);
        json_uint(&recording->json, "t1", incident.to_ns);
        recording_end_line(recording);
        recording->rows[row].incidents_until_ns =
            MTP_MAX(recording->rows[row].incidents_until_ns, incident.to_ns);
    }
}

static void write_quality_if_changed(struct recording *recording, size_t row, const struct mtp_figure *figure,
                                     uint64_t time_ns)
{
    uint64_t hash = mtp_hash((const char *)figure->doubts, sizeof figure->doubts);
    for (size_t i = 0; i < figure->note_count; i++)
        hash = (hash * 31 + figure->notes[i].code) * 31 + figure->notes[i].reach;
    if (hash == recording->rows[row].state_hash)
        return;
    recording->rows[row].state_hash = hash;
    recording_line(recording, "quality");
    json_uint(&recording->json, "t", time_ns);
    json_uint(&recording->json, "source", row);
    json_quality(&recording->json, figure->doubts);
    json_notes(&recording->json, figure->notes, figure->note_count);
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
    while (
        mtp_session_late_point(recording->measurement->session, row, recording->rows[row].last_ns, &point)) {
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

/* Rare enough not to be queued. */
static void write_sample_with_events(struct recording *recording, uint64_t time_ns)
{
    struct mtp_session *session = recording->measurement->session;
    const struct recorded_totals *rows = next_in_queue(recording);
    write_queue(recording);
    start_sample(recording, time_ns, rows);
    json_array(&recording->json, "e");
    struct mtp_count event;
    for (size_t i = 0; mtp_session_count(session, i, MTP_WHOLE, &event); i++) {
        if (event.counter.kind == MTP_COUNTER_DERIVED)
            mtp_session_count(session, i, MTP_INTERVAL, &event);
        json_event_value(&recording->json, NULL, &event);
    }
    json_end_array(&recording->json);
    recording_end_line(recording);
    mtp_session_next_interval(session);
}

void recording_sample(struct recording *recording, uint64_t time_ns, enum sample_kind kind)
{
    bool last = kind == SAMPLE_LAST;
    for (size_t row = 0; row < recording->row_count; row++) {
        const struct mtp_figure *figure = mtp_session_latest(recording->measurement->session, row);
        if (!is_current(figure, last))
            continue;
        write_quality_if_changed(recording, row, figure, time_ns);
        if (kind != SAMPLE_FAST)
            write_incidents(recording, row);
        if (figure->late)
            queue_late_points(recording, row, figure);
    }
    struct recorded_totals *rows = next_in_queue(recording);
    bool any = false;
    for (size_t row = 0; row < recording->row_count; row++) {
        const struct mtp_figure *figure = mtp_session_latest(recording->measurement->session, row);
        rows[row] = totals_of(figure->bytes, figure->doubts);
        rows[row].present = is_current(figure, last) && (last || !figure->late);
        any |= rows[row].present;
    }
    if (recording->has_events)
        write_sample_with_events(recording, time_ns);
    else if (any)
        queue_sample(recording, time_ns);
    if (last)
        write_queue(recording);
}

static void put_instance_rows(struct recording *recording, const char *key,
                              const struct mtp_instance *instance, const uint64_t *totals)
{
    static const uint8_t no_doubts[MTP_DIRECTIONS];
    json_array(&recording->json, key);
    for (size_t row = 0; row < recording->row_count; row++) {
        const uint64_t *rises = instance->rises + row * MTP_ROW_TOTALS;
        const uint8_t *doubts = mtp_session_latest(recording->measurement->session, row)->doubts;
        /* Having no figure at all may only mean that the last sample is older than this instance. */
        if (!mtp_is_known(doubts[MTP_READ] & doubts[MTP_TOTAL]) && rises[MTP_TOTAL])
            doubts = no_doubts;
        if (rises[0] == MTP_NO_READING)
            json_null(&recording->json, NULL);
        else
            put_bytes(&recording->json, totals + row * MTP_ROW_TOTALS, doubts);
    }
    json_end_array(&recording->json);
}

static void put_instance_notes(struct recording *recording, const struct mtp_instance *instance)
{
    struct json *json = &recording->json;
    bool any = false;
    for (size_t row = 0; row < recording->row_count; row++)
        any |= mtp_note_set_next(&instance->incidents[row], 0) < MTP_NOTE_CODES;
    if (!any)
        return;
    json_array(json, "notes");
    for (size_t row = 0; row < recording->row_count; row++) {
        json_array(json, NULL);
        MTP_EACH_NOTE (code, &instance->incidents[row])
            json_string(json, NULL, mtp_note_name(code));
        json_end_array(json);
    }
    json_end_array(json);
}

static void put_instance_events(struct recording *recording, const struct mtp_instance *instance)
{
    struct mtp_count event;
    json_array(&recording->json, "events");
    for (size_t i = 0; mtp_instance_count(recording->measurement->session, instance, i, &event); i++)
        json_event_value(&recording->json, NULL, &event);
    json_end_array(&recording->json);
}

/* A file that is cut short must not have an instance without the note that explains its code. */
static void explain_incidents(struct recording *recording, const struct mtp_instance *instance)
{
    for (size_t row = 0; row < recording->row_count; row++) {
        struct mtp_session *session = recording->measurement->session;
        struct mtp_note_set *explained = &recording->rows[row].explained;
        bool is_new = false;
        MTP_EACH_NOTE (code, &instance->incidents[row]) {
            is_new |= mtp_note_set_next(explained, code) != code;
            mtp_note_set_add(explained, code);
        }
        if (is_new) {
            uint64_t time_ns = mtp_session_sample(session);
            write_quality_if_changed(recording, row, mtp_session_latest(session, row), time_ns);
        }
    }
}

void recording_instance(const struct mtp_instance *instance, void *user)
{
    static const char *const types[] = {
        [MTP_UNFINISHED] = "unfinished", [MTP_FINISHED] = "region", [MTP_SKIPPED] = "skipped"};
    struct recording *recording = user;
    struct json *json = &recording->json;
    recording_warnings(recording);
    if (instance->state == MTP_FINISHED)
        explain_incidents(recording, instance);
    recording_line(recording, types[instance->state]);
    json_name(json, "name", instance->name);
    json_int(json, "pid", instance->pid);
    json_int(json, "tid", instance->tid);
    json_uint(json, "t0", instance->start_ns);
    if (instance->state != MTP_UNFINISHED)
        json_uint(json, "t1", instance->end_ns);
    if (instance->state == MTP_FINISHED) {
        put_instance_rows(recording, "from", instance, instance->from);
        put_instance_rows(recording, "bytes", instance, instance->rises);
        put_instance_notes(recording, instance);
        if (recording->has_events)
            put_instance_events(recording, instance);
    }
    recording_end_line(recording);
}

void recording_end(struct recording *recording, const struct report *report)
{
    const struct measurement *measurement = recording->measurement;
    struct mtp_instance instance;
    for (size_t region = 0; region < measurement->regions.count; region++)
        for (size_t i = 0; mtp_region_stats_unfinished(measurement->regions.regions[region], i, &instance);
             i++)
            recording_instance(&instance, recording);
    recording_warnings(recording);
    recording_line(recording, "end");
    json_uint(&recording->json, "t",
              mtp_session_start_ns(measurement->session) + report->result->duration_ns);
    json_maybe(&recording->json, "exit_status", (uint64_t)measurement->exit_status,
               measurement->exit_status >= 0);
    write_json(&recording->json, "result", report);
    recording_end_line(recording);
    recording_flush(recording);
}
