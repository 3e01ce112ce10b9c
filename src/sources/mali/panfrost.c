/* Linux's own Mali drivers: panfrost, which has counters, and panthor, which has none. */
#include "os/drivers.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/mali/device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define SWITCH "/sys/module/panfrost/parameters/unstable_ioctls"

/* Linux, uapi drm.h and panfrost_drm.h */
struct driver_version {
    int major, minor, patch;
    struct {
        size_t length;
        char *text;
    } strings[3];
};

#define GET_VERSION (0xC0006400U | sizeof(struct driver_version) << 16)
#define GET_PARAMETER 0xC0106444U
#define ENABLE 0x40086446U
#define DUMP 0x40086447U

/* DRM_PANFROST_PARAM_* */
enum {
    GPU_PROD_ID = 0,
    GPU_REVISION = 1,
    SHADER_PRESENT = 2,
    L2_PRESENT = 4,
    L2_FEATURES = 8,
    MEM_FEATURES = 11,
};

/* A dump takes no length, so the buffer fits the largest that any shape can give. */
#define DUMP_BUFFER_BYTES ((size_t)128 << 10)

static int dump(struct mtp_mali_device *device, struct mtp_error *err)
{
    uint64_t buffer = (uintptr_t)device->dump;
    /* Not retried after EINTR: the hardware has been cleared by then, so the loss must be reported. */
    int rc = mtp_ioctl_once(device->fd, DUMP, &buffer);
    if (rc < 0)
        return mtp_fail_errno(err, rc, "the driver could not dump the counters");
    device->queued++;
    return 0;
}

static int fetch(struct mtp_mali_device *device, struct mtp_mali_sample *sample, struct mtp_error *err)
{
    (void)err;
    device->queued--;
    mtp_mali_parse_dump(device->dump, &device->gpu, device->grouped_dump, &device->wanted, sample);
    return 0;
}

static const struct mtp_mali_interface panfrost = {
    .name = "panfrost perfcnt",
    .checked_against = "a simulated driver",
    .dump = dump,
    .fetch = fetch,
};

static int start_counting(struct mtp_mali_device *device, struct mtp_error *err)
{
    device->dump = calloc(1, DUMP_BUFFER_BYTES);
    if (!device->dump)
        return mtp_fail_memory(err);
    uint32_t primary_set_on[] = {1, 0};
    int rc = mtp_ioctl(device->fd, ENABLE, primary_set_on);
    if (rc == -ENOSYS) {
        mtp_fail(err, MTP_E_DENIED, "panfrost gives counters only when its unstable_ioctls parameter is on");
        return mtp_suggest(err, "echo 1 | sudo tee " SWITCH
                                " (the kernel then counts as tainted until it restarts)");
    }
    if (rc == -EBUSY) {
        mtp_fail(err, MTP_E_BUSY, "panfrost allows one reader of its counters, and there is one already");
        return mtp_suggest(err, "stop the other profiler or session");
    }
    if (rc < 0) {
        mtp_fail_errno(err, rc, "%s refused to enable its counters", device->driver);
        return err->code = MTP_E_IO;
    }
    device->grouped_dump = device->gpu.product->grouped_dump;
    for (unsigned block = 0; block < MTP_MALI_BLOCKS; block++)
        device->blocks.values[block] = MTP_MALI_DUMP_VALUES;
    device->interface = &panfrost;
    return 0;
}

static int read_parameters(struct mtp_mali_device *device, struct mtp_error *err)
{
    struct mtp_mali_gpu *gpu = &device->gpu;
    uint64_t product, revision, l2_present, memory_features;
    const struct {
        uint32_t id;
        uint64_t *value;
    } parameters[] = {{GPU_PROD_ID, &product},           {GPU_REVISION, &revision},
                      {SHADER_PRESENT, &gpu->core_mask}, {L2_PRESENT, &l2_present},
                      {L2_FEATURES, &gpu->l2_features},  {MEM_FEATURES, &memory_features}};
    for (size_t i = 0; i < MTP_COUNT(parameters); i++) {
        uint64_t request[2] = {parameters[i].id};
        int rc = mtp_ioctl(device->fd, GET_PARAMETER, request);
        if (rc < 0) {
            mtp_fail_errno(err, rc, "%s refused to give parameter %u", device->driver,
                           (unsigned)parameters[i].id);
            return err->code = MTP_E_IO;
        }
        *parameters[i].value = request[1];
    }
    gpu->id = (product & 0xffff) << 16 | (revision & 0xffff);
    gpu->core_groups = (uint64_t)__builtin_popcountll(l2_present);
    gpu->slices = (memory_features >> 8 & 0xf) + 1;
    return 0;
}

static int explain_absence(struct mtp_error *err)
{
    if (!mtp_find_render_node("panthor", &(struct mtp_device_path){""}))
        return mtp_fail(err, MTP_E_UNAVAILABLE, "no Mali GPU: there is no /dev/mali0 and no panfrost device");
    mtp_fail(err, MTP_E_UNAVAILABLE,
             "this Mali GPU runs on the panthor driver, which offers no traffic counters");
    return mtp_suggest(err, "boot a kernel with Arm's kbase driver, such as the board vendor's");
}

int mtp_panfrost_open(struct mtp_mali_device *device, struct mtp_error *err)
{
    struct mtp_device_path node;
    if (!mtp_find_render_node("panfrost", &node))
        return explain_absence(err);
    device->fd = mtp_open(O_RDWR, "%s", node.text);
    if (device->fd < 0) {
        if (mtp_fail_errno(err, device->fd, "cannot open %s", node.text) != MTP_E_DENIED)
            return err->code = MTP_E_IO;
        return mtp_suggest(err, "sudo usermod -aG render $USER, and log in again");
    }
    mtp_copy(device->driver, sizeof device->driver, "panfrost");
    struct driver_version version = {0};
    if (mtp_ioctl(device->fd, GET_VERSION, &version) >= 0)
        mtp_append(device->driver, sizeof device->driver, " %d.%d", version.major, version.minor);
    device->start = start_counting;
    return read_parameters(device, err);
}
