/* Reads a set of KGSL counters, and minds the GPU's power and the perfcounter switch while it does. */
#ifndef MTP_SOURCES_ADRENO_METER_H
#define MTP_SOURCES_ADRENO_METER_H

#include "sources/adreno/tally.h"

#define MTP_ADRENO_SWITCH MTP_KGSL_SYSFS "/perfcounter"

struct mtp_adreno_meter {
    int fd, power_ups_fd;
    bool may_unlock, unlocked; /* `unlocked`: we changed the switch */
    bool was_locked;           /* since the last good reading */
    uint64_t idle_ns;          /* with no work and no reading for this long, the GPU sleeps */
    uint64_t power_ups;
    uint64_t read_ns; /* when the last good reading began */
    size_t count;
    struct mtp_kgsl_reading readings[MTP_KGSL_MAX_READS];
    struct mtp_adreno_tally tallies[MTP_KGSL_MAX_READS];
    /* Between the last two readings: */
    enum mtp_adreno_power power;
    uint64_t elapsed_ns;
};

/* Whatever it returns, the meter must be closed. */
int mtp_adreno_meter_open(struct mtp_adreno_meter *meter, bool may_unlock, uint32_t *chip_id,
                          struct mtp_error *err);
/* Appends a counter to `readings`. 0 or negative errno. */
int mtp_adreno_meter_add(struct mtp_adreno_meter *meter, uint32_t group, uint32_t countable);
/* MTP_E_DENIED means that the switch is off. */
int mtp_adreno_meter_read(struct mtp_adreno_meter *meter, struct mtp_error *err);
/* The rises of `count` counters from `first`, after a reading. */
enum mtp_adreno_verdict mtp_adreno_meter_advance(struct mtp_adreno_meter *meter, size_t first, size_t count);
void mtp_adreno_meter_close(struct mtp_adreno_meter *meter);

#endif
