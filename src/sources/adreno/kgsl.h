/* Qualcomm's KGSL driver: the calls on /dev/kgsl-3d0 that read counters. The layouts are those of
 * msm_kgsl.h in qualcomm-linux/kgsl. An int result is negative errno on failure. */
#ifndef MTP_SOURCES_ADRENO_KGSL_H
#define MTP_SOURCES_ADRENO_KGSL_H

#include "os/error.h"
#include "os/kgsl_read.h"

#define MTP_KGSL_NODE "/dev/kgsl-3d0"
#define MTP_KGSL_SYSFS "/sys/class/kgsl/kgsl-3d0"

enum {
    MTP_KGSL_GROUP_UCHE = 0x08,
    MTP_KGSL_GROUP_BUS = 0x0d, /* VBIF, and GBIF after it */
    MTP_KGSL_MAX_READS = 100,
    MTP_KGSL_MODEL_SIZE = 32,
};

/* Opens the node and asks for the chip's id. *fd is the caller's to close, after a failure too. */
int mtp_kgsl_open(int *fd, uint32_t *chip_id, struct mtp_error *err);
/* Such as "Adreno830v2", or "" if the driver does not say. */
void mtp_kgsl_model(int fd, char model[MTP_KGSL_MODEL_SIZE]);
/* Whether some slot of the group counts this now, for anyone. */
bool mtp_kgsl_is_counting(int fd, uint32_t group, uint32_t countable);
int mtp_kgsl_slot_count(int fd, uint32_t group);
/* Shares a slot or takes a free one, until the descriptor is closed. */
int mtp_kgsl_reserve(int fd, uint32_t group, uint32_t countable);
/* Wakes the GPU and restarts its idle timer. -EPROTO if the reply is short or garbled. */
int mtp_kgsl_read(int fd, struct mtp_kgsl_reading *readings, size_t count);

#endif
