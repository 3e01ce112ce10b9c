/* kbase's kinstr_prfcnt interface, in manual mode.
 *
 * The reader is never stopped, only closed: CSF drivers before 1.30 give zeros for the sample of a stop. */
#include "os/file.h"
#include "sources/mali/device.h"

#include <errno.h>
#include <stdlib.h>

/* kbase, uapi mali_kbase_ioctl.h and mali_kbase_hwcnt_reader.h */
#define ENUMERATE 0xC0108038U
#define SET_UP 0xC0108039U
#define COMMAND 0x4010BF00U

enum {
    COMMAND_START = 1,
    COMMAND_SAMPLE = 3,
    REQUEST_MODE = 0x1000,
    REQUEST_ENABLE = 0x1001,
    MOST_ITEMS = 256,
    MOST_ITEM_BYTES = 1024,
};

static const struct mtp_mali_queue queue = {.get = 0x8010BF01U, .put = 0x4010BF10U, .empty = EINVAL};

struct request_item {
    uint16_t type, version;
    uint32_t padding;
    uint8_t block_or_mode, set, more_padding[6];
    uint64_t mask[2];
};

static int command(struct mtp_mali_device *device, uint16_t code)
{
    struct {
        uint16_t code, padding[3];
        uint64_t user_data;
    } request = {.code = code};
    return mtp_ioctl(device->reader_fd, COMMAND, &request);
}

static int dump(struct mtp_mali_device *device, struct mtp_error *err)
{
    int rc = command(device, COMMAND_SAMPLE);
    if (rc < 0)
        return mtp_fail_errno(err, rc, "the driver refused to take a sample");
    device->queued++;
    return 0;
}

static int fetch(struct mtp_mali_device *device, struct mtp_mali_sample *sample, struct mtp_error *err)
{
    if (mtp_mali_ring_get(device, &queue, err))
        return err->code;
    uint64_t offset = device->ticket.words[1];
    const char *fault = mtp_mali_parse_listed_sample(device->ring, device->ring_size, offset, &device->blocks,
                                                     &device->wanted, sample);
    mtp_mali_ring_put(device, &queue);
    return fault ? mtp_fail(err, MTP_E_IO, "a sample was left out, because %s", fault) : 0;
}

static const struct mtp_mali_interface kinstr = {
    .name = "kinstr_prfcnt",
    .checked_against = "recordings of the real driver on its no-hardware model",
    .dump = dump,
    .fetch = fetch,
};

static int enumerate(struct mtp_mali_device *device, struct mtp_error *err)
{
    struct {
        uint32_t item_size, count;
        uint64_t items;
    } request = {0};
    int rc = mtp_ioctl(device->fd, ENUMERATE, &request);
    if (rc < 0)
        return mtp_fail_errno(err, rc, "enumeration");
    size_t item_size = request.item_size, count = request.count;
    if (!item_size || item_size > MOST_ITEM_BYTES || !count || count > MOST_ITEMS)
        return mtp_fail(err, MTP_E_IO, "enumeration: %zu items of %zu bytes is impossible", count, item_size);
    uint8_t *items = calloc(count, item_size);
    if (!items)
        return mtp_fail_memory(err);
    request.items = (uintptr_t)items;
    rc = mtp_ioctl(device->fd, ENUMERATE, &request);
    const char *fault = rc < 0 ? NULL : mtp_mali_parse_enumeration(items, item_size, count, &device->blocks);
    free(items);
    if (rc < 0)
        return mtp_fail_errno(err, rc, "enumeration");
    return fault ? mtp_fail(err, MTP_E_IO, "enumeration: %s", fault) : 0;
}

static int set_up(struct mtp_mali_device *device, struct mtp_error *err)
{
    struct request_item items[MTP_MALI_BLOCKS + 2] = {{.type = REQUEST_MODE}};
    uint32_t count = 1;
    for (unsigned block = 0; block < MTP_MALI_BLOCKS; block++) {
        const uint64_t *bits = device->wanted.bits[block];
        if (mtp_mali_mask_has_block(&device->wanted, block) && device->blocks.instances[block])
            items[count++] = (struct request_item){
                .type = REQUEST_ENABLE, .block_or_mode = (uint8_t)block, .mask = {bits[0], bits[1]}};
    }
    union {
        struct {
            uint32_t count, item_size;
            uint64_t items;
        } in;
        struct {
            uint32_t metadata_item_size, ring_size;
        } out;
    } request = {.in = {count + 1, sizeof items[0], (uintptr_t)items}};
    int fd = mtp_ioctl(device->fd, SET_UP, &request);
    if (fd < 0)
        return mtp_fail_errno(err, fd, "set-up");
    device->reader_fd = fd;
    device->blocks.metadata_item_size = request.out.metadata_item_size;
    return mtp_mali_ring_map(device, request.out.ring_size, err);
}

int mtp_kinstr_start(struct mtp_mali_device *device, struct mtp_error *err)
{
    if (enumerate(device, err) || set_up(device, err))
        return err->code;
    int rc = command(device, COMMAND_START);
    if (rc < 0)
        return mtp_fail_errno(err, rc, "start");
    device->interface = &kinstr;
    return 0;
}
