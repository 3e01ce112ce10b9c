/* The adreno source: Qualcomm's GPUs, straight on the KGSL driver. docs/qualcomm.md explains the method. */
#include "os/clock.h"
#include "os/text.h"
#include "sources/adreno/activity.h"
#include "sources/adreno/bus.h"
#include "sources/adreno/events.h"
#include "sources/adreno/pwrstats.h"

#include <stdlib.h>

#define MIN_POLL_NS (2 * MTP_MILLISECOND)
#define MAX_POLL_NS (20 * MTP_MILLISECOND)
#define TRACE_POLL_NS (50 * MTP_MILLISECOND)

struct adreno {
    struct mtp_adreno_chip chip;
    struct mtp_adreno_meter meter;
    struct mtp_adreno_bus bus; /* no counters unless it feeds the row */
    struct mtp_adreno_pwrstats pwrstats;
    struct mtp_adreno_events events;
    struct mtp_adreno_work work;
};

/* Zero is a figure only if the GPU may really have been idle. */
static void check_for_silence(const struct adreno *gpu, struct mtp_row *row)
{
    bool silent = row->totals.bytes[MTP_TOTAL] == 0;
    if (silent && gpu->work.seen)
        mtp_row_note(row, MTP_NOTE_COUNTER_STUCK, MTP_NO_FIGURE(MTP_ON_ALL),
                     "the GPU was busy, but no bus beat was counted");
    else if (silent && gpu->pwrstats.trace && !gpu->pwrstats.event_ns && !gpu->work.knows_busy_time)
        mtp_row_note(row, MTP_NOTE_COUNTER_STUCK, MTP_NO_FIGURE(MTP_ON_ALL),
                     "the GPU's governor reported nothing: either the GPU was idle or the governor is off");
    else
        mtp_row_withdraw(row, MTP_NOTE_COUNTER_STUCK);
}

static int read_meter(struct mtp_source *source, struct mtp_error *err)
{
    struct adreno *gpu = source->state;
    bool was_locked = gpu->meter.was_locked;
    int rc = mtp_adreno_meter_read(&gpu->meter, err);
    if (rc == MTP_E_DENIED && !was_locked && gpu->bus.count > 0)
        mtp_row_incident(source->rows, MTP_NOTE_SWITCH_TURNED_OFF, MTP_ON_ALL,
                         "something turned the perfcounter switch off during the run, such as another "
                         "memtraffic --unlock that ended");
    if (rc)
        return rc;
    for (size_t i = 0; i < gpu->bus.count; i++)
        source->kgsl_values[i] = gpu->meter.readings[i].value;
    mtp_adreno_events_update(&gpu->events, source, &gpu->meter, gpu->work.seen);
    return gpu->bus.count > 0 ? mtp_adreno_bus_update(&gpu->bus, &gpu->meter, source->rows, err) : 0;
}

static int adreno_read(struct mtp_source *source, struct mtp_error *err)
{
    struct adreno *gpu = source->state;
    bool counts_traffic = gpu->bus.count > 0 || gpu->pwrstats.trace;
    if (gpu->events.uses_meter || (counts_traffic && source->rows->totals.bytes[MTP_TOTAL] == 0))
        mtp_adreno_work_look(&gpu->work);
    mtp_adreno_events_read_sysfs(&gpu->events, source);
    int rc = 0;
    if (gpu->meter.count > 0)
        rc = read_meter(source, err);
    else if (gpu->pwrstats.trace)
        rc = mtp_adreno_pwrstats_read(&gpu->pwrstats, err);
    if (counts_traffic)
        check_for_silence(gpu, source->rows);
    return rc;
}

static int identify(struct mtp_source *source, bool unlock, struct mtp_error *err)
{
    struct adreno *gpu = source->state;
    uint32_t chip_id;
    int rc = mtp_adreno_meter_open(&gpu->meter, unlock, &chip_id, err);
    if (rc)
        return rc;
    gpu->chip = mtp_adreno_identify(chip_id);
    char model[MTP_KGSL_MODEL_SIZE];
    mtp_kgsl_model(gpu->meter.fd, model);
    if (model[0])
        mtp_source_fact(source, "product", "%s", model);
    else
        mtp_source_fact(source, "product", "Adreno %s", gpu->chip.number ? gpu->chip.number : "(unknown)");
    mtp_source_fact(source, "chip_id", "0x%08x", chip_id);
    if (gpu->chip.family == MTP_ADRENO_TOO_OLD)
        return mtp_fail(err, MTP_E_IO, "this Adreno (chip id 0x%08x) is older than the a5xx", chip_id);
    return 0;
}

static int reserve_counters(struct mtp_source *source, const struct mtp_request *request,
                            struct mtp_error *err)
{
    struct adreno *gpu = source->state;
    int rc = request->traffic ? mtp_adreno_bus_reserve(&gpu->bus, &gpu->meter, &gpu->chip, err) : 0;
    for (size_t i = 0; rc == 0 && i < request->event_count; i++)
        rc = mtp_adreno_events_add(&gpu->events, source, request->events[i].name, &gpu->meter,
                                   gpu->chip.family, err);
    return rc;
}

static int start_meter(struct mtp_source *source, struct mtp_error *err)
{
    struct adreno *gpu = source->state;
    int rc = mtp_adreno_meter_read(&gpu->meter, err);
    if (rc)
        return rc;
    if (mtp_adreno_meter_advance(&gpu->meter, 0, gpu->meter.count) == MTP_RISE_ABSURD)
        return mtp_fail(err, MTP_E_IO, "the KGSL driver gave an impossible count of bus beats");
    /* Each reading restarts the idle timer, so the GPU never sleeps and clears its counters. */
    source->poll_ns = MTP_MAX(MIN_POLL_NS, MTP_MIN(MAX_POLL_NS, gpu->meter.idle_ns / 4));
    mtp_source_fact(source, "perfcounter_switch", gpu->meter.unlocked ? "on for this run" : "on, or absent");
    mtp_source_fact(source, "polling", "every %u ms, which keeps the GPU from sleeping",
                    (unsigned)(source->poll_ns / MTP_MILLISECOND));
    if (gpu->bus.count > 0) {
        mtp_adreno_bus_describe(&gpu->bus, &gpu->meter, source->rows);
        source->direct_kgsl = mtp_adreno_bus_direct(&gpu->bus, &gpu->meter);
    }
    return 0;
}

/* With the switch off, gives whatever can be had without it. If that is nothing, `lock` stands. */
static int start_locked(struct mtp_source *source, const struct mtp_error *lock)
{
    struct adreno *gpu = source->state;
    mtp_adreno_meter_close(&gpu->meter);
    gpu->bus.count = 0;
    mtp_adreno_events_lock(&gpu->events, source);
    mtp_source_fact(source, "perfcounter_switch", "off");
    struct mtp_error no_trace;
    if (source->row_count > 0 &&
        mtp_adreno_pwrstats_open(&gpu->pwrstats, source->rows, gpu->chip.beat_bytes, &no_trace) == 0) {
        source->poll_ns = TRACE_POLL_NS;
        mtp_row_note(source->rows, MTP_NOTE_COUNTERS_LOCKED, MTP_ON_SPLIT,
                     "%s, so reads and writes cannot be told apart; %s", lock->reason, lock->fix);
        return 0;
    }
    if (!gpu->events.uses_sysfs || gpu->pwrstats.trace)
        return lock->code;
    if (source->row_count > 0)
        mtp_row_note(source->rows, MTP_NOTE_COUNTERS_LOCKED, MTP_ON_ALL, "%s; %s", lock->reason, lock->fix);
    return 0;
}

static void describe_trust(struct mtp_source *source)
{
    const struct adreno *gpu = source->state;
    struct mtp_row *row = source->rows;
    if (gpu->chip.traits & MTP_ADRENO_UNLISTED)
        mtp_row_note(row, MTP_NOTE_WIDTH_GUESSED, MTP_ON_ALL,
                     "chip id 0x%08x is not in the table, so %u bytes a beat is a guess; please report it",
                     gpu->chip.id, gpu->chip.beat_bytes);
    else if (row->method[0])
        mtp_append(row->method, sizeof row->method, " (table: Adreno %s)", gpu->chip.number);
    if ((gpu->chip.traits & MTP_ADRENO_CALIBRATED) && gpu->bus.count > 0)
        mtp_source_fact(source, "checked_on_hardware",
                        "the formula, yes: a published test on this GPU came within 0.05%% of known reads. "
                        "memtraffic itself has run only on a simulated driver");
    else
        mtp_source_fact(source, "checked_on_hardware",
                        "no: the formula is from the driver's source, and memtraffic has run only on a "
                        "simulated driver");
}

static int adreno_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    struct adreno *gpu = source->state = calloc(1, sizeof *gpu);
    if (!gpu)
        return mtp_fail_memory(err);
    int rc = identify(source, request->unlock, err);
    if (rc || (rc = reserve_counters(source, request, err)))
        return rc;
    if (request->traffic)
        mtp_source_add_row(source, "adreno", "gpu_bus", "system");
    mtp_adreno_work_start(&gpu->work);
    rc = gpu->meter.count > 0 ? start_meter(source, err) : 0;
    if (rc == MTP_E_DENIED)
        rc = start_locked(source, err);
    if (rc == 0 && request->traffic)
        describe_trust(source);
    return rc;
}

static void adreno_settle(struct mtp_source *source, uint64_t stop_ns)
{
    struct adreno *gpu = source->state;
    if (gpu->pwrstats.trace)
        mtp_adreno_pwrstats_settle(&gpu->pwrstats, stop_ns);
}

static void adreno_close(struct mtp_source *source)
{
    struct adreno *gpu = source->state;
    if (!gpu)
        return;
    mtp_adreno_meter_close(&gpu->meter);
    mtp_trace_close(gpu->pwrstats.trace);
    free(gpu);
}

const struct mtp_source_ops mtp_adreno_ops = {
    .name = "adreno",
    .engine = "gpu",
    .open = adreno_open,
    .read = adreno_read,
    .close = adreno_close,
    .settle = adreno_settle,
    .knows_event = mtp_adreno_knows_event,
    .derive = mtp_adreno_derive,
    .list = mtp_adreno_list,
    .panels = mtp_adreno_panels,
};
