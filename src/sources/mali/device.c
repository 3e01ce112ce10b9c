#include "sources/mali/device.h"

#include "os/file.h"
#include "os/mapping.h"

#include <inttypes.h>
#include <stdlib.h>

#define MOST_RING_BYTES (UINT64_C(64) << 20)

int mtp_mali_device_open(struct mtp_mali_device *device, struct mtp_error *err)
{
    *device = (struct mtp_mali_device){.fd = -1, .reader_fd = -1};
    int rc = mtp_kbase_open(device, err);
    if (rc == MTP_E_UNAVAILABLE)
        rc = mtp_panfrost_open(device, err);
    return rc ? rc : mtp_mali_identify(&device->gpu, device->driver, err);
}

void mtp_mali_device_close(struct mtp_mali_device *device)
{
    mtp_mali_ring_close(device);
    mtp_close(&device->fd);
    free(device->dump);
    device->dump = NULL;
}

int mtp_mali_ring_map(struct mtp_mali_device *device, uint64_t size, struct mtp_error *err)
{
    if (size == 0 || size > MOST_RING_BYTES)
        return mtp_fail(err, MTP_E_IO, "a ring of %" PRIu64 " bytes is impossible", size);
    void *ring;
    int rc = mtp_map_readable(device->reader_fd, (size_t)size, &ring);
    if (rc)
        return mtp_fail_errno(err, rc, "mapping the ring");
    device->ring = ring;
    device->ring_size = (size_t)size;
    return 0;
}

int mtp_mali_ring_get(struct mtp_mali_device *device, const struct mtp_mali_queue *queue,
                      struct mtp_error *err)
{
    int rc = device->holds_ticket ? mtp_mali_ring_put(device, queue) : 0;
    if (rc < 0)
        return mtp_fail_errno(err, rc, "cannot give a sample back");
    device->ticket = (struct mtp_mali_ticket){0};
    rc = mtp_ioctl(device->reader_fd, queue->get, &device->ticket);
    if (rc == -queue->empty) {
        device->queued = 0;
        device->overdue = true;
        return mtp_fail(err, MTP_E_IO, "the driver accepted the request but gave no data");
    }
    if (rc < 0)
        return mtp_fail_errno(err, rc, "cannot fetch the sample");
    device->queued--;
    return 0;
}

int mtp_mali_ring_put(struct mtp_mali_device *device, const struct mtp_mali_queue *queue)
{
    int rc = mtp_ioctl(device->reader_fd, queue->put, &device->ticket);
    device->holds_ticket = rc < 0;
    return rc;
}

void mtp_mali_ring_close(struct mtp_mali_device *device)
{
    mtp_unmap(device->ring, device->ring_size);
    device->ring = NULL;
    mtp_close(&device->reader_fd);
}
