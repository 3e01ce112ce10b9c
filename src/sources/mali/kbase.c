/* Arm's own driver: the handshake, and the choice of a counter interface. */
#include "os/file.h"
#include "os/text.h"
#include "sources/mali/device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define NODE MTP_KBASE_NODE
/* A CSF driver returns from a start before its firmware has agreed. This was enough on the real driver. */
#define FIRMWARE_START_NS (20 * MTP_MILLISECOND)

/* kbase, uapi mali_kbase_ioctl.h */
#define VERSION_JM 0xC0048000U
#define VERSION_CSF 0xC0048034U
#define VERSION_LEGACY 0xC0108000U
#define SET_FLAGS 0x40048001U
#define GET_PROPERTIES 0x40108003U
#define GET_RELEASE 0x4010800DU

#define VERSION(major, minor) ((uint32_t)(major) << 16 | (minor))

enum {
    MONITOR_ONLY = 2,
    MOST_PROPERTY_BYTES = 1 << 16,
    /* A dump this soon after another reader's is that one again. */
    DUMP_REUSE_NS = 200000,
};

struct buffer_request {
    uint64_t buffer;
    uint32_t size, flags;
};

static int refuse_version(struct mtp_mali_device *device, int errnum, struct mtp_error *err)
{
    uint16_t legacy[8] = {0};
    if (mtp_ioctl(device->fd, VERSION_LEGACY, legacy) >= 0 && legacy[4])
        return mtp_fail(err, MTP_E_IO, "kbase %u.%u is too old: memtraffic needs 11.0 (release r9) or later",
                        legacy[4], legacy[5]);
    return mtp_fail_errno(err, errnum, NODE " refused the version check");
}

/* This must come first. Sending 0.0 makes the driver answer with its own version. */
static int agree_version(struct mtp_mali_device *device, struct mtp_error *err)
{
    uint16_t reply[2] = {0};
    bool csf = mtp_ioctl(device->fd, VERSION_JM, reply) < 0;
    if (csf) {
        reply[0] = reply[1] = 0;
        int rc = mtp_ioctl(device->fd, VERSION_CSF, reply);
        if (rc < 0)
            return refuse_version(device, rc, err);
    }
    snprintf(device->driver, sizeof device->driver, "kbase %s %u.%u", csf ? "CSF" : "JM", reply[0], reply[1]);
    uint32_t version = VERSION(reply[0], reply[1]);
    /* Releases r34 and r35 have the requests, but unfinished. */
    device->has_kinstr = version >= (csf ? VERSION(1, 10) : VERSION(11, 34));
    device->readers_interfere = csf && version < VERSION(1, 30);
    device->start_delay_ns = csf ? FIRMWARE_START_NS : 0;
    return 0;
}

static void add_release_name(struct mtp_mali_device *device)
{
    char name[64] = "";
    struct buffer_request request = {(uintptr_t)name, sizeof name - 1, 0};
    if (mtp_ioctl(device->fd, GET_RELEASE, &request) <= 0 || !mtp_starts_with(name, "K:"))
        return;
    const char *release = name + 2; /* as in "K:r44p1-01eac0(GPL)" */
    int length = (int)strspn(release, "abcdefghijklmnopqrstuvwxyz0123456789-");
    if (length)
        mtp_append(device->driver, sizeof device->driver, " (%.*s)", length, release);
}

static int read_properties(struct mtp_mali_device *device, struct mtp_error *err)
{
    int size = mtp_ioctl(device->fd, GET_PROPERTIES, &(struct buffer_request){0});
    bool sound = false;
    if (size > 0 && size <= MOST_PROPERTY_BYTES) {
        uint8_t *list = calloc(1, (size_t)size);
        if (!list)
            return mtp_fail_memory(err);
        struct buffer_request request = {(uintptr_t)list, (uint32_t)size, 0};
        size = mtp_ioctl(device->fd, GET_PROPERTIES, &request);
        sound = size == (int)request.size && mtp_mali_parse_properties(list, (size_t)size, &device->gpu);
        free(list);
    }
    if (size < 0)
        return mtp_fail_errno(err, size, "%s refused to give the GPU's properties", device->driver);
    return sound ? 0 : mtp_fail(err, MTP_E_IO, "%s gave a short or garbled property list", device->driver);
}

/* Vendors mix versions, so a driver may refuse an interface that its version promises. */
static int start_counting(struct mtp_mali_device *device, struct mtp_error *err)
{
    struct mtp_error kinstr = {0}, vinstr = {0};
    if (device->has_kinstr && mtp_kinstr_start(device, &kinstr) == 0)
        return 0;
    mtp_mali_ring_close(device);
    /* vinstr would give the same wrong counters, and not say so. */
    if (device->blocks.counter_set)
        return mtp_fail(err, MTP_E_IO,
                        "%s was built for counter set %u, which has no bus counters that we know",
                        device->driver, device->blocks.counter_set);
    if (mtp_vinstr_start(device, &vinstr) == 0)
        return 0;

    bool denied = kinstr.code == MTP_E_DENIED || vinstr.code == MTP_E_DENIED;
    mtp_fail(err, denied ? MTP_E_DENIED : MTP_E_IO, "%s gives no counters: ", device->driver);
    if (device->has_kinstr)
        mtp_append(err->reason, sizeof err->reason, "kinstr_prfcnt: %s; ", kinstr.reason);
    mtp_append(err->reason, sizeof err->reason, "vinstr: %s", vinstr.reason);
    if (denied)
        mtp_suggest(err,
                    "run from 'adb shell' or in a debuggable app: Android may keep GPU counters from others");
    return err->code;
}

static int handshake(struct mtp_mali_device *device, struct mtp_error *err)
{
    if (agree_version(device, err))
        return err->code;
    int rc = mtp_ioctl(device->fd, SET_FLAGS, &(uint32_t){MONITOR_ONLY});
    if (rc < 0)
        return mtp_fail_errno(err, rc, "%s refused to set the context's flags", device->driver);
    add_release_name(device);
    return read_properties(device, err);
}

int mtp_kbase_open(struct mtp_mali_device *device, struct mtp_error *err)
{
    device->fd = mtp_open(O_RDONLY, NODE);
    if (device->fd == -ENOENT)
        return mtp_fail(err, MTP_E_UNAVAILABLE, "there is no " NODE);
    device->start = start_counting;
    device->resolution_ns = DUMP_REUSE_NS;
    int rc = device->fd < 0 ? mtp_fail_errno(err, device->fd, "cannot open " NODE) : handshake(device, err);
    if (rc == MTP_E_DENIED && device->fd < 0)
        mtp_suggest(err, "run as root, or join the group that 'ls -l " NODE "' shows");
    /* The GPU is there, whatever the errno suggests. */
    if (rc == MTP_E_UNAVAILABLE || rc == MTP_E_INVALID)
        rc = err->code = MTP_E_IO;
    return rc;
}
