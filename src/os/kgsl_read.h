/* KGSL's request to read counters (msm_kgsl.h). The adreno source makes it, and so does a marked program. */
#ifndef MTP_OS_KGSL_READ_H
#define MTP_OS_KGSL_READ_H

#include <linux/ioctl.h>
#include <stdint.h>

struct mtp_kgsl_reading {
    uint32_t group, countable;
    uint64_t value;
};

struct mtp_kgsl_read_list {
    struct mtp_kgsl_reading *readings;
    uint32_t count, padding[2];
};

#define MTP_KGSL_COUNTER_READ _IOWR(0x09, 0x3b, struct mtp_kgsl_read_list)
/* No counter gets this far, so it shows where the driver wrote nothing. */
#define MTP_KGSL_NOT_WRITTEN UINT64_MAX

#endif
