/* Finds devices by the kernel driver that has them, without opening any: that can wake another vendor's GPU.
 */
#ifndef MTP_OS_DRIVERS_H
#define MTP_OS_DRIVERS_H

#include "os/base.h"

#define MTP_PLATFORM_DRIVERS "/sys/bus/platform/drivers"

struct mtp_device_path {
    char text[160];
};

/* The folder of the first device of this platform driver that has `file`. */
bool mtp_find_platform_device(const char *driver, const char *file, struct mtp_device_path *folder);
/* Such as /dev/dri/renderD128. The driver's name may be in any letter case. */
bool mtp_find_render_node(const char *driver, struct mtp_device_path *node);

#endif
