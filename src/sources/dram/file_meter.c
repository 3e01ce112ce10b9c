#include "sources/dram/file_meter.h"

#include "os/file.h"
#include "os/text.h"
#include "sources/dram/controllers.h"
#include "sources/history.h"
#include "sources/units.h"

#include <string.h>

/* Firmware's pace is not published. It is watched this closely at either end of a run, for at most so long.
 */
#define WATCH_NS (10 * MTP_MILLISECOND)
#define LONGEST_UPDATE_NS (1200 * MTP_MILLISECOND)

enum {
    TEXT_SIZE = 8192
};

struct path {
    char text[sizeof(struct mtp_device_path) + 32];
};

static struct path path_of(const struct mtp_file_meter *meter)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s%s%s", meter->folder.text, meter->file->driver ? "/" : "",
             meter->file->name);
    return path;
}

bool mtp_file_meter_find(struct mtp_file_meter *meter, const struct mtp_counter_file *file)
{
    *meter = (struct mtp_file_meter){.file = file};
    return file->driver ? mtp_find_platform_device(file->driver, file->name, &meter->folder)
                        : mtp_exists("%s", file->name);
}

int mtp_file_meter_peek(const struct mtp_file_meter *meter, struct mtp_file_reading *reading,
                        struct mtp_error *err)
{
    char text[TEXT_SIZE];
    int rc = mtp_read_text(text, sizeof text, "%s", path_of(meter).text);
    if (rc == 0 && !meter->file->parse(text, reading))
        return mtp_fail(err, MTP_E_INVALID, "%s does not hold the counters that memtraffic expects",
                        path_of(meter).text);
    if (rc == 0)
        return 0;
    if (mtp_fail_errno(err, rc, "cannot read %s", path_of(meter).text) != MTP_E_DENIED)
        return err->code = MTP_E_IO;
    return mtp_suggest(err, "run as root");
}

/* Whether the counters have run since the last reading. */
static bool count_rises(struct mtp_file_meter *meter, struct mtp_source *source,
                        const struct mtp_file_reading *now, uint64_t elapsed_ns)
{
    static const struct mtp_file_reading nothing;
    const struct mtp_file_reading *before = meter->file->clears ? &nothing : &meter->last;
    bool ran = now->ticks != before->ticks;
    for (size_t row = 0; row < source->row_count; row++) {
        for (size_t i = 0; i < 2; i++) {
            uint64_t rise = now->counts[row][i] - before->counts[row][i];
            if (now->counts[row][i] < before->counts[row][i])
                mtp_row_incident(&source->rows[row], MTP_NOTE_COUNTER_RESET, MTP_ON_ALL,
                                 "the driver's totals started again");
            else if (mtp_is_impossible((double)rise * source->rows[row].unit.bytes, elapsed_ns))
                mtp_row_incident(&source->rows[row], MTP_NOTE_ABSURD_COUNT, MTP_ON_ALL,
                                 "the driver gave an impossible count, which was left out");
            else
                meter->counts[row][i] += rise;
            ran |= rise > 0;
        }
    }
    return ran;
}

static void update_row(const struct mtp_file_meter *meter, size_t index, struct mtp_row *row)
{
    uint64_t first = (uint64_t)((double)meter->counts[index][0] * row->unit.bytes);
    uint64_t second = (uint64_t)((double)meter->counts[index][1] * row->unit.bytes);
    row->totals.bytes[MTP_TOTAL] = first + second;
    if (meter->file->rows[index].split) {
        row->totals.bytes[MTP_READ] = first;
        row->totals.bytes[MTP_WRITE] = second;
    }
    /* One engine's part may truly be nothing, if the whole is not, and the part has counted since boot. */
    bool is_part = strcmp(row->engine, "system") != 0;
    const uint64_t *whole = meter->counts[is_part ? 0 : index];
    if ((whole[0] || whole[1]) && (!is_part || first || meter->last.counts[index][0]))
        mtp_row_withdraw(row, MTP_NOTE_COUNTER_STUCK);
    else
        mtp_row_note(row, MTP_NOTE_COUNTER_STUCK, MTP_NO_FIGURE(MTP_ON_ALL), "the counters have not moved");
}

int mtp_file_meter_read(struct mtp_file_meter *meter, struct mtp_source *source, struct mtp_error *err)
{
    const struct mtp_counter_file *file = meter->file;
    struct mtp_file_reading now = {0};
    if (!meter->running)
        return 0;
    int rc = mtp_file_meter_peek(meter, &now, err);
    if (rc == 0 && now.row_count == 0 && file->late)
        return 0;
    if (rc == 0 && now.row_count < source->row_count)
        rc = mtp_fail(err, MTP_E_IO, "something has removed the counters from %s", path_of(meter).text);
    if (rc && file->clears)
        mtp_source_incident(source, MTP_NOTE_SAMPLE_FAILED, err->reason);
    if (rc)
        return err->code = MTP_E_IO;

    uint64_t elapsed_ns = mtp_clock_ns(CLOCK_MONOTONIC) - meter->read_ns;
    meter->read_ns += elapsed_ns;
    if (now.start_ns != meter->last.end_ns)
        mtp_source_incident(source, MTP_NOTE_READER_CHANGED,
                            "another program read the counters, and so took a part of them");
    if (file->wrap_ns && elapsed_ns > file->wrap_ns)
        mtp_source_incident(source, MTP_NOTE_WRAP_MISSED,
                            "the counters went unread for so long that they may have wrapped unseen");
    bool ran = count_rises(meter, source, &now, elapsed_ns);
    meter->last = now;
    meter->updates += ran;
    struct mtp_pulse pulse = meter->pulse;
    for (size_t i = 0; i < source->row_count; i++) {
        update_row(meter, i, &source->rows[i]);
        if (file->late && ran)
            mtp_row_known_until(&source->rows[i], mtp_now_ns());
        meter->pulse = pulse;
        if (!file->late)
            mtp_pulse_check(&meter->pulse, ran, &source->rows[i]);
    }
    return 0;
}

static bool await_update(struct mtp_file_meter *meter, struct mtp_source *source)
{
    struct mtp_error ignored; /* the next read meets it again */
    unsigned updates = meter->updates;
    for (uint64_t end_ns = mtp_now_ns() + LONGEST_UPDATE_NS;
         meter->updates == updates && mtp_now_ns() < end_ns;) {
        mtp_sleep_ns(WATCH_NS);
        mtp_file_meter_read(meter, source, &ignored);
    }
    return meter->updates != updates;
}

/* The first read collects what was published before the call, and only the update after it reaches past that.
 */
void mtp_file_meter_settle(struct mtp_file_meter *meter, struct mtp_source *source)
{
    struct mtp_error ignored;
    if (!meter->running || !meter->file->late)
        return;
    if (mtp_file_meter_read(meter, source, &ignored))
        await_update(meter, source);
    if (!await_update(meter, source))
        mtp_source_incident(source, MTP_NOTE_COUNTER_STALE,
                            "firmware did not publish the last counts of the run");
}

static int add_rows(const struct mtp_counter_file *file, struct mtp_source *source, size_t count,
                    struct mtp_error *err)
{
    for (const struct mtp_file_row *plan = file->rows; plan < file->rows + count; plan++) {
        struct mtp_row *row = mtp_source_add_row(source, plan->name, plan->point, "system");
        row->engine = plan->engine;
        mtp_copy(row->method, sizeof row->method, plan->method);
        mtp_row_unit(row, plan->unit_key, plan->bytes, file->guess);
        if (!plan->split)
            mtp_row_note(row, MTP_NOTE_NO_SPLIT, MTP_ON_SPLIT, "reads and writes are counted together");
        if (file->estimate)
            mtp_row_note(row, MTP_NOTE_EXTRAPOLATED, MTP_ON_ALL, "%s", file->estimate);
        if (file->late && mtp_row_arrives_late(row, err))
            return err->code;
        row->resolution_ns = file->late ? file->poll_ns : 0;
    }
    return 0;
}

/* A late file may have nothing to give just now. */
static int take_baseline(struct mtp_file_meter *meter, size_t row_count, struct mtp_error *err)
{
    for (uint64_t end_ns = mtp_now_ns() + LONGEST_UPDATE_NS;; mtp_sleep_ns(WATCH_NS)) {
        int rc = mtp_file_meter_peek(meter, &meter->last, err);
        if (rc == MTP_E_INVALID) {
            err->code = MTP_E_IO;
            return mtp_suggest(err, "please report it, with 'memtraffic doctor --dump FILE'");
        }
        if (rc || meter->last.row_count >= row_count)
            return rc;
        if (!meter->file->late || mtp_now_ns() >= end_ns)
            return mtp_fail(err, MTP_E_IO, "%s gives no counts", path_of(meter).text);
    }
}

int mtp_file_meter_start(struct mtp_file_meter *meter, struct mtp_source *source, size_t row_count,
                         bool look_only, struct mtp_error *err)
{
    if (add_rows(meter->file, source, row_count, err))
        return err->code;
    if (look_only && meter->file->clears)
        return 0;
    if (take_baseline(meter, row_count, err))
        return err->code;
    meter->running = true;
    meter->read_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    source->poll_ns = meter->file->poll_ns;
    if (!meter->file->late)
        return 0;
    /* The baseline may be as old as firmware's longest pause. The update after it dates the start. */
    for (size_t i = 0; i < row_count; i++) {
        source->rows[i].history->stepwise = true;
        mtp_row_known_until(&source->rows[i], mtp_rise(LONGEST_UPDATE_NS, mtp_now_ns()));
    }
    await_update(meter, source);
    return 0;
}
