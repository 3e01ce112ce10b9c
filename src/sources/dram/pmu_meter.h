/* One row from perf PMUs outside the cores: the sum over all instances of one kind. */
#ifndef MTP_SOURCES_DRAM_PMU_METER_H
#define MTP_SOURCES_DRAM_PMU_METER_H

#include "sources/dram/channel.h"
#include "sources/dram/pulse.h"

/* Bounds what is lost when a channel's CPU goes offline, and keeps the scaling of shared counters local in
 * time. */
#define MTP_PMU_METER_POLL_NS (200 * MTP_MILLISECOND)

struct mtp_pmu_meter {
    const struct mtp_dram_controller *controller;
    struct mtp_dram_channel *channels;
    size_t channel_count;
    /* By the terms' directions, in the table's units. They may dip, where one event is taken from another. */
    int64_t bytes[MTP_DIRECTIONS];
    struct mtp_error refusal; /* of a channel; code 0 if there was none */
    struct mtp_pulse pulse;
};

/* Opens the first of `controllers` that works. `absence` is the reason if the device has none of them. Close
 * the meter after a failure too. */
int mtp_pmu_meter_open(struct mtp_pmu_meter *meter, const struct mtp_dram_controller *controllers,
                       const char *absence, struct mtp_error *err);
/* Gives the row its method, unit and standing notes. */
void mtp_pmu_meter_describe(const struct mtp_pmu_meter *meter, struct mtp_row *row);
/* Makes the driver fetch new values, if it is one that needs that before they are read. */
void mtp_pmu_meter_refresh(const struct mtp_pmu_meter *meter);
int mtp_pmu_meter_read(struct mtp_pmu_meter *meter, struct mtp_row *row, struct mtp_error *err);
void mtp_pmu_meter_close(struct mtp_pmu_meter *meter);

#endif
