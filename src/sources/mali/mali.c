/* Mali GPUs: beats on the external bus, summed over the L2 slices, times the width of that bus. */
#include "sources/mali/device.h"
#include "sources/mali/events.h"
#include "sources/mali/peers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The hardware's counters have 32 bits, which a count in every cycle at 1 GHz fills in 4.3 s. kinstr_prfcnt
 * gives 64, but the watchdog that should empty the hardware into them fires only once after each dump on CSF
 * GPUs. */
#define POLL_NS (500 * MTP_MILLISECOND)
/* Another reader's start or stop then costs no more than the traffic of this long. */
#define INTERFERENCE_POLL_NS (20 * MTP_MILLISECOND)
#define LATE_POLL_NS (10 * INTERFERENCE_POLL_NS)

enum {
    MOST_IN_FLIGHT = 64 /* transactions that a sample may hold before their first beat */
};

struct mali {
    struct mtp_mali_device device;
    struct mtp_mali_events events;
    struct mtp_mali_peers peers;
    uint64_t opened_ns;
    uint64_t read_ns;                    /* on the clock that stops in a suspend, as the GPU does */
    uint64_t transactions_unanswered[2]; /* by direction, since its last beat */
};

static void describe(struct mtp_source *source, const struct mtp_mali_device *device)
{
    const struct mtp_mali_gpu *gpu = &device->gpu;
    mtp_source_fact(source, "product", "%s", gpu->product->name ? gpu->product->name : "unknown Mali");
    mtp_source_fact(source, "gpu_id", "0x%08" PRIx64, gpu->id);
    mtp_source_fact(source, "driver", "%s", device->driver);
    mtp_source_fact(source, "interface", "%s", device->interface->name);
    mtp_source_fact(source, "cores", "%u", gpu->cores);
    mtp_source_fact(source, "core_mask", "0x%" PRIx64, gpu->core_mask);
    mtp_source_fact(source, "l2_slices", "%" PRIu64, gpu->slices);
    mtp_source_fact(source, "bytes_per_beat", "%u", gpu->bytes_per_beat);
    mtp_source_fact(source, "checked_on_hardware", "no: this interface has been checked against %s",
                    device->interface->checked_against);
}

static void add_row(struct mtp_source *source, const struct mtp_mali_device *device)
{
    const struct mtp_mali_gpu *gpu = &device->gpu;
    const struct mtp_mali_product *product = gpu->product;
    struct mtp_row *row = mtp_source_add_row(source, "mali", "gpu_bus", "system");
    row->resolution_ns = device->resolution_ns;
    snprintf(row->method, sizeof row->method,
             "external read and write beats (memory counters %u and %u) x %u B (L2_FEATURES), over %" PRIu64
             " L2 slice%s (%s, %s)",
             product->read_index, product->write_index, gpu->bytes_per_beat, gpu->slices,
             gpu->slices == 1 ? "" : "s", product->name ? product->name : "unknown Mali",
             device->interface->name);
    if (!product->name)
        mtp_row_note(row, MTP_NOTE_UNKNOWN_PRODUCT, MTP_ON_ALL,
                     "this Mali is not in the table, so the counters that all have shared since Bifrost were "
                     "used; please report: GPU id 0x%08" PRIx64 ", %s",
                     gpu->id, device->driver);
    else if (product->layout == MTP_MALI_NO_LAYOUT)
        mtp_row_note(row, MTP_NOTE_WIDTH_GUESSED, MTP_ON_ALL,
                     "Arm's counter database lacks this GPU, so the rule for those in it was used");
    if (device->readers_interfere)
        mtp_row_note(
            row, MTP_NOTE_READERS_INTERFERE, MTP_ON_NONE,
            "if another GPU profiler starts or stops, this driver drops up to %u ms of counts unseen",
            (unsigned)(INTERFERENCE_POLL_NS / MTP_MILLISECOND));
}

static int start_counting(struct mali *mali, struct mtp_error *err)
{
    struct mtp_mali_device *device = &mali->device;
    const struct mtp_mali_product *product = device->gpu.product;
    mtp_mali_mask_add(&device->wanted, MTP_MALI_MEMORY, product->read_index);
    mtp_mali_mask_add(&device->wanted, MTP_MALI_MEMORY, product->write_index);
    for (size_t i = 0; i < MTP_COUNT(product->transactions) && product->transactions[i]; i++)
        mtp_mali_mask_add(&device->wanted, MTP_MALI_MEMORY, product->transactions[i]);
    if (device->readers_interfere)
        mtp_mali_peers_join(&mali->peers, MTP_KBASE_NODE);
    if (device->start(device, err))
        return err->code;
    mtp_mali_peers_warn(&mali->peers);
    for (uint64_t ready_ns = mtp_now_ns() + device->start_delay_ns; mtp_now_ns() < ready_ns;)
        mtp_sleep_ns(mtp_rise(mtp_now_ns(), ready_ns));
    mali->opened_ns = mtp_now_ns();
    mali->read_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    return 0;
}

static int mali_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    struct mali *mali = source->state = calloc(1, sizeof *mali);
    if (!mali)
        return mtp_fail_memory(err);
    struct mtp_mali_device *device = &mali->device;
    mali->events = (struct mtp_mali_events){.source = source, .gpu = &device->gpu};
    if (mtp_mali_device_open(device, err) ||
        mtp_mali_events_add(&mali->events, request, &device->wanted, err) || start_counting(mali, err))
        return err->code;
    source->poll_ns = device->readers_interfere ? INTERFERENCE_POLL_NS : POLL_NS;
    mtp_mali_events_limit(&mali->events, &device->blocks);
    describe(source, device);
    if (request->traffic)
        add_row(source, device);
    return 0;
}

static void report_loss(struct mtp_source *source, enum mtp_note_code code, const char *text)
{
    struct mali *mali = source->state;
    mtp_mali_events_lose(&mali->events);
    if (source->row_count)
        mtp_row_incident(source->rows, code, MTP_ON_ALL, "%s", text);
}

static void count_beats(struct mtp_row *row, const struct mtp_mali_gpu *gpu,
                        const struct mtp_mali_sample *sample)
{
    const unsigned indexes[] = {
        [MTP_READ] = gpu->product->read_index, [MTP_WRITE] = gpu->product->write_index};
    for (enum mtp_direction direction = MTP_READ; direction <= MTP_WRITE; direction++) {
        unsigned index = indexes[direction];
        bool reads = direction == MTP_READ;
        mtp_add_bytes(row->totals.bytes, direction,
                      sample->sums[MTP_MALI_MEMORY][index] * gpu->bytes_per_beat);
        if (mtp_mali_mask_has(&sample->saturated, MTP_MALI_MEMORY, index))
            mtp_row_incident(row, reads ? MTP_NOTE_READS_SATURATED : MTP_NOTE_WRITES_SATURATED,
                             reads ? MTP_ON_READ : MTP_ON_WRITE,
                             "a 32-bit counter filled up between two samples");
    }
}

/* No beats is a true zero only if there were no transactions either. */
static void check_for_stuck_beats(struct mali *mali, struct mtp_row *row,
                                  const struct mtp_mali_sample *sample)
{
    const struct mtp_mali_product *product = mali->device.gpu.product;
    const uint64_t *counts = sample->sums[MTP_MALI_MEMORY];
    const uint64_t beats[] = {
        [MTP_READ] = counts[product->read_index], [MTP_WRITE] = counts[product->write_index]};
    unsigned stuck = 0;
    for (int direction = MTP_READ; direction <= MTP_WRITE && product->transactions[direction]; direction++) {
        uint64_t *unanswered = &mali->transactions_unanswered[direction];
        *unanswered = beats[direction] ? 0 : *unanswered + counts[product->transactions[direction]];
        if (*unanswered > MOST_IN_FLIGHT)
            stuck |= direction == MTP_READ ? MTP_ON_READ : MTP_ON_WRITE;
    }
    if (stuck)
        mtp_row_note(row, MTP_NOTE_COUNTER_STUCK, MTP_NO_FIGURE(stuck),
                     "the GPU counts transactions on its bus, but no beats");
    else
        mtp_row_withdraw(row, MTP_NOTE_COUNTER_STUCK);
}

/* More than one is queued only after a fetch has failed. */
static int count_queued_samples(struct mtp_source *source, struct mtp_error *err)
{
    struct mali *mali = source->state;
    struct mtp_mali_device *device = &mali->device;
    while (device->queued) {
        struct mtp_mali_sample sample;
        if (device->interface->fetch(device, &sample, err))
            return err->code;
        mtp_mali_events_count(&mali->events, &sample);
        if (source->row_count) {
            count_beats(source->rows, &device->gpu, &sample);
            check_for_stuck_beats(mali, source->rows, &sample);
        }
        if (sample.was_protected)
            report_loss(source, MTP_NOTE_PROTECTED_MODE,
                        "the GPU worked on protected content, which is not counted");
    }
    return 0;
}

/* Left in the ring, a late sample would put every later read one sample behind. */
static void count_overdue_sample(struct mtp_source *source)
{
    struct mali *mali = source->state;
    struct mtp_error already_reported;
    mali->device.queued++;
    count_queued_samples(source, &already_reported);
    mali->device.overdue = false;
}

static void check_for_interference(struct mtp_source *source)
{
    struct mali *mali = source->state;
    uint64_t before_ns = mali->read_ns;
    mali->read_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    if (mtp_mali_peers_changed(&mali->peers))
        report_loss(source, MTP_NOTE_READER_CHANGED,
                    "another session or copy of memtraffic opened or closed the counters, and the driver "
                    "dropped some counts");
    else if (mali->read_ns - before_ns > LATE_POLL_NS)
        report_loss(source, MTP_NOTE_POLL_LATE,
                    "the counters went unread for a long time, all of which this driver drops if another GPU "
                    "profiler starts or stops");
}

static int mali_read(struct mtp_source *source, struct mtp_error *err)
{
    struct mali *mali = source->state;
    struct mtp_mali_device *device = &mali->device;
    if (device->overdue)
        count_overdue_sample(source);
    bool failed = count_queued_samples(source, err) || device->interface->dump(device, err) ||
                  count_queued_samples(source, err);
    if (failed)
        report_loss(source, MTP_NOTE_SAMPLE_FAILED, err->reason);
    if (device->readers_interfere)
        check_for_interference(source);

    uint64_t open_ns = mtp_now_ns() - mali->opened_ns;
    for (size_t i = 0; i < source->counter_count; i++)
        source->counters[i].enabled_ns = source->counters[i].running_ns = open_ns;
    return failed ? (err->code = MTP_E_IO) : 0;
}

static void mali_close(struct mtp_source *source)
{
    struct mali *mali = source->state;
    if (!mali)
        return;
    mtp_mali_peers_warn(&mali->peers);
    mtp_mali_device_close(&mali->device);
    mtp_mali_peers_leave(&mali->peers);
    free(mali->events.items);
    free(mali);
}

static bool mali_derive(const struct mtp_source *source, size_t counter, const uint64_t *rises,
                        uint64_t duration_ns, double *value)
{
    const struct mali *mali = source->state;
    return mtp_mali_events_derive(&mali->events, counter, rises, duration_ns, value);
}

const struct mtp_source_ops mtp_mali_ops = {
    .name = "mali",
    .engine = "gpu",
    .open = mali_open,
    .read = mali_read,
    .close = mali_close,
    .knows_event = mtp_mali_knows_event,
    .derive = mali_derive,
    .list = mtp_mali_list,
    .panels = mtp_mali_panels,
};
