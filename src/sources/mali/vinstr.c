/* kbase's older counter interface, the "hwcnt reader". Release r45 removed it. */
#include "os/file.h"
#include "sources/mali/device.h"

#include <errno.h>

/* kbase, uapi mali_kbase_ioctl.h and mali_kbase_hwcnt_reader.h */
#define SET_UP 0x40148008U
#define GET_FORMAT 0x8004BE00U
#define GET_BUFFER_SIZE 0x8004BE01U
#define DUMP 0x4004BE10U

enum {
    MOST_BUFFERS = 4,
    FORMAT_GROUPED = 4,
    FORMAT_FLAT = 5,
};

static const struct mtp_mali_queue queue = {.get = 0x8010BE20U, .put = 0x4010BE21U, .empty = EAGAIN};

static int dump(struct mtp_mali_device *device, struct mtp_error *err)
{
    int rc = mtp_ioctl(device->reader_fd, DUMP, NULL);
    if (rc < 0)
        return mtp_fail_errno(err, rc, "the driver could not dump the counters");
    device->queued++;
    return 0;
}

static int fetch(struct mtp_mali_device *device, struct mtp_mali_sample *sample, struct mtp_error *err)
{
    if (mtp_mali_ring_get(device, &queue, err))
        return err->code;
    size_t size = mtp_mali_dump_size(&device->gpu, device->grouped_dump);
    size_t buffer = (size_t)(device->ticket.words[1] >> 32);
    bool inside = buffer < device->ring_size / size;
    if (inside)
        mtp_mali_parse_dump(device->ring + buffer * size, &device->gpu, device->grouped_dump, &device->wanted,
                            sample);
    mtp_mali_ring_put(device, &queue);
    return inside ? 0 : mtp_fail(err, MTP_E_IO, "a sample was left out, because it lies outside the ring");
}

static const struct mtp_mali_interface vinstr = {
    .name = "vinstr",
    .checked_against = "recordings of the real driver on its no-hardware model",
    .dump = dump,
    .fetch = fetch,
};

/* Each bit enables four values. */
static uint32_t enable_mask(const struct mtp_mali_device *device, unsigned block)
{
    uint32_t mask = 0;
    for (unsigned index = 0; index < MTP_MALI_DUMP_VALUES; index++)
        if (mtp_mali_mask_has(&device->wanted, block, index))
            mask |= 1U << index / 4;
    return mask;
}

/* The ring is physically contiguous, which a phone that has been up for long may not be able to give. */
static int set_up(struct mtp_mali_device *device, uint32_t *buffers)
{
    for (*buffers = MOST_BUFFERS;; *buffers /= 2) {
        uint32_t request[] = {*buffers, enable_mask(device, MTP_MALI_FRONT_END),
                              enable_mask(device, MTP_MALI_CORE), enable_mask(device, MTP_MALI_TILER),
                              enable_mask(device, MTP_MALI_MEMORY)};
        int fd = mtp_ioctl(device->fd, SET_UP, request);
        if (fd != -ENOMEM || *buffers == 1)
            return fd;
    }
}

int mtp_vinstr_start(struct mtp_mali_device *device, struct mtp_error *err)
{
    uint32_t buffers, format = 0, size = 0;
    int rc = set_up(device, &buffers);
    if (rc < 0)
        return mtp_fail_errno(err, rc, "set-up");
    device->reader_fd = rc;
    rc = mtp_ioctl(device->reader_fd, GET_FORMAT, &format);
    if (rc >= 0)
        rc = mtp_ioctl(device->reader_fd, GET_BUFFER_SIZE, &size);
    if (rc < 0)
        return mtp_fail_errno(err, rc, "asking for the format");

    device->grouped_dump = device->gpu.product->grouped_dump;
    if (format != (device->grouped_dump ? FORMAT_GROUPED : FORMAT_FLAT) ||
        size != mtp_mali_dump_size(&device->gpu, device->grouped_dump))
        return mtp_fail(err, MTP_E_IO, "samples of %u bytes in format %u do not fit this GPU", (unsigned)size,
                        (unsigned)format);
    if (mtp_mali_ring_map(device, (uint64_t)size * buffers, err))
        return err->code;
    for (unsigned block = 0; block < MTP_MALI_BLOCKS; block++)
        device->blocks.values[block] = MTP_MALI_DUMP_VALUES;
    device->interface = &vinstr;
    return 0;
}
