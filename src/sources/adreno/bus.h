/* The adreno row from the counters of the GPU's external bus. They come first in the meter. */
#ifndef MTP_SOURCES_ADRENO_BUS_H
#define MTP_SOURCES_ADRENO_BUS_H

#include "sources/adreno/chips.h"
#include "sources/adreno/meter.h"
#include "sources/source.h"

struct mtp_adreno_bus {
    size_t count;
    enum mtp_direction directions[MTP_MAX_KGSL_COUNTERS];
    unsigned beat_bytes;
    bool split, short_of_ports;
    uint64_t beats[MTP_DIRECTIONS]; /* by the counters of each direction, since open */
};

int mtp_adreno_bus_reserve(struct mtp_adreno_bus *bus, struct mtp_adreno_meter *meter,
                           const struct mtp_adreno_chip *chip, struct mtp_error *err);
void mtp_adreno_bus_describe(const struct mtp_adreno_bus *bus, const struct mtp_adreno_meter *meter,
                             struct mtp_row *row);
/* What a marked program needs to read the same bytes for itself. */
struct mtp_direct_kgsl mtp_adreno_bus_direct(const struct mtp_adreno_bus *bus,
                                             const struct mtp_adreno_meter *meter);
/* Adds the meter's latest reading to the row. */
int mtp_adreno_bus_update(struct mtp_adreno_bus *bus, struct mtp_adreno_meter *meter, struct mtp_row *row,
                          struct mtp_error *err);

#endif
