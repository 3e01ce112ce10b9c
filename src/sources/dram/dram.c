/* The sources that only read: the memory controller, a Tensor's system cache and TPU, and an Exynos's memory
 * bus. docs/dram.md has each chip. */
#include "sources/dram/file_meter.h"
#include "sources/dram/pmu_meter.h"

#include <stdlib.h>

/* Firmware copies the counts out every millisecond. */
#define FIRMWARE_SETTLE_NS (2 * MTP_MILLISECOND)

#define FIRMWARE_PATIENCE_NS (100 * MTP_MILLISECOND)

/* Its rows come from the file, or each from PMUs. */
struct meters {
    struct mtp_file_meter file;
    struct mtp_pmu_meter pmus[2];
    bool moves_when_idle; /* then counters that stand still at the end have stopped */
};

static int meters_read(struct mtp_source *source, struct mtp_error *err)
{
    struct meters *meters = source->state;
    if (!meters->pmus[0].controller)
        return mtp_file_meter_read(&meters->file, source, err);
    int rc = 0;
    mtp_pmu_meter_refresh(&meters->pmus[0]);
    for (size_t i = 0; i < source->row_count; i++)
        if (mtp_pmu_meter_read(&meters->pmus[i], &source->rows[i], err))
            rc = err->code;
    return rc;
}

static bool await_firmware(struct mtp_source *source, uint64_t patience_ns)
{
    struct mtp_error ignored; /* the next read meets it again */
    const uint64_t *total = &source->rows[0].totals.bytes[MTP_TOTAL];
    meters_read(source, &ignored);
    uint64_t before = *total;
    for (uint64_t waited_ns = 0; *total == before && waited_ns < patience_ns;
         waited_ns += FIRMWARE_SETTLE_NS) {
        mtp_sleep_ns(FIRMWARE_SETTLE_NS);
        meters_read(source, &ignored);
    }
    return *total != before;
}

/* An engine may rest, but a real memory never does. */
static void feel_pulse(struct mtp_source *source)
{
    struct meters *meters = source->state;
    meters->moves_when_idle = (meters->pmus[0].controller->traits & MTP_DRAM_FIRMWARE) &&
                              await_firmware(source, 2 * FIRMWARE_SETTLE_NS);
}

static void meters_settle(struct mtp_source *source, uint64_t stop_ns)
{
    struct meters *meters = source->state;
    const struct mtp_dram_controller *controller = meters->pmus[0].controller;
    if (!controller)
        mtp_file_meter_settle(&meters->file, source);
    else if (!meters->moves_when_idle && (controller->traits & MTP_DRAM_FIRMWARE))
        mtp_sleep_ns(mtp_rise(mtp_now_ns(), stop_ns + FIRMWARE_SETTLE_NS));
    if (meters->moves_when_idle && !await_firmware(source, FIRMWARE_PATIENCE_NS))
        mtp_source_incident(source, MTP_NOTE_COUNTER_STALE,
                            "firmware did not publish the last counts of the run");
}

static void meters_close(struct mtp_source *source)
{
    struct meters *meters = source->state;
    for (size_t i = 0; meters && i < MTP_COUNT(meters->pmus); i++)
        mtp_pmu_meter_close(&meters->pmus[i]);
    free(meters);
}

static int add_pmu_row(struct mtp_source *source, const char *name, const char *point,
                       const struct mtp_dram_controller *controllers, const char *absence,
                       struct mtp_error *err)
{
    struct mtp_pmu_meter *meter = &((struct meters *)source->state)->pmus[source->row_count];
    if (mtp_pmu_meter_open(meter, controllers, absence, err))
        return err->code;
    if (meter->controller->reach == MTP_DRAM_CLUSTER_EXIT)
        point = "cluster_exit";
    mtp_pmu_meter_describe(meter, mtp_source_add_row(source, name, point, "system"));
    source->poll_ns = MTP_PMU_METER_POLL_NS;
    return 0;
}

static int dram_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    struct meters *meters = source->state = calloc(1, sizeof *meters);
    if (!meters)
        return mtp_fail_memory(err);
    if (mtp_file_meter_find(&meters->file, &mtp_swpm_file))
        return mtp_file_meter_start(&meters->file, source, MTP_MAX_FILE_ROWS, request->look_only, err);
    int rc = add_pmu_row(source, "dram", "dram", mtp_dram_controllers,
                         "the kernel shows no memory controller that memtraffic knows", err);
    if (rc == MTP_E_UNAVAILABLE)
        return mtp_suggest(err,
                           "a phone shows its counters only to root; see also the sources llcc (Snapdragon), "
                           "slc (Pixel 6 to 9) and wow (Exynos)");
    if (rc)
        return rc;
    mtp_source_fact(source, "channels", "%zu", meters->pmus[0].channel_count);
    feel_pulse(source);
    return 0;
}

#define NO_PPMU "the kernel shows no Tensor PPMU"

/* Which side faces DRAM is not published, so both are the cache's until `calibrate` has told them apart. */
static int slc_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    (void)request;
    if (!(source->state = calloc(1, sizeof(struct meters))))
        return mtp_fail_memory(err);
    if (add_pmu_row(source, "slc-0", "system_cache", mtp_slc_sides[0], NO_PPMU, err) ||
        add_pmu_row(source, "slc-1", "system_cache", mtp_slc_sides[1], NO_PPMU, err))
        return err->code;
    feel_pulse(source);
    return 0;
}

static int tpu_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    (void)request;
    if (!(source->state = calloc(1, sizeof(struct meters))))
        return mtp_fail_memory(err);
    return add_pmu_row(source, "tpu", "npu_bus", mtp_tpu_ports, NO_PPMU, err);
}

static int open_wow(struct mtp_source *source, const struct mtp_counter_file *file, bool look_only,
                    struct mtp_error *err)
{
    struct meters *meters = source->state = calloc(1, sizeof *meters);
    if (!meters)
        return mtp_fail_memory(err);
    if (mtp_file_meter_find(&meters->file, file))
        return mtp_file_meter_start(&meters->file, source, 1, look_only, err);
    mtp_fail(err, MTP_E_UNAVAILABLE, "the kernel shows no Exynos Workload Watcher with a %s file",
             file->name);
    if (file == &mtp_wow_file && mtp_file_meter_find(&meters->file, &mtp_wow_profile_file))
        mtp_suggest(err, "this one has the later form, which clears when it is read: --source wow-profile");
    return err->code;
}

static int wow_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    return open_wow(source, &mtp_wow_file, request->look_only, err);
}

static int wow_profile_open(struct mtp_source *source, const struct mtp_request *request,
                            struct mtp_error *err)
{
    return open_wow(source, &mtp_wow_profile_file, request->look_only, err);
}

#define METERS .read = meters_read, .close = meters_close, .settle = meters_settle

const struct mtp_source_ops mtp_dram_ops = {.name = "dram",
                                            .engine = "system",
                                            .other_rows = {"dram-cpu", "dram-gpu", "dram-media"},
                                            .open = dram_open,
                                            METERS};
const struct mtp_source_ops mtp_slc_ops = {
    .name = "slc", .engine = "system", .other_rows = {"slc-0", "slc-1"}, .open = slc_open, METERS};
const struct mtp_source_ops mtp_tpu_ops = {.name = "tpu", .engine = "npu", .open = tpu_open, METERS};
const struct mtp_source_ops mtp_wow_ops = {.name = "wow", .engine = "system", .open = wow_open, METERS};
const struct mtp_source_ops mtp_wow_profile_ops = {.name = "wow-profile",
                                                   .engine = "system",
                                                   .flags = MTP_SOURCE_WHEN_NAMED,
                                                   .open = wow_profile_open,
                                                   METERS};
