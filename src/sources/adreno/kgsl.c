#include "sources/adreno/kgsl.h"

#include "os/file.h"
#include "os/text.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/ioctl.h>
#include <string.h>

struct property {
    uint32_t type;
    void *value;
    size_t size;
};

struct device_info {
    uint32_t device_id, chip_id, mmu_enabled;
    unsigned long gmem_address;
    uint32_t gpu_id;
    size_t gmem_size;
};

struct reservation {
    uint32_t group, countable, offset, offset_high, padding;
};

struct query {
    uint32_t group;
    uint32_t *countables;
    uint32_t count, slot_count, padding[2];
};

#define GET_PROPERTY _IOWR(0x09, 0x02, struct property)
#define COUNTER_GET _IOWR(0x09, 0x38, struct reservation)
#define COUNTER_QUERY _IOWR(0x09, 0x3a, struct query)

/* The driver serves 32-bit callers in their own layout (kgsl_compat.h). */
#define BY_WORD(on_64, on_32) (sizeof(void *) == 8 ? (on_64) : (on_32))
static_assert(GET_PROPERTY == BY_WORD(0xc0180902, 0xc00c0902), "kgsl_device_getproperty");
static_assert(COUNTER_GET == 0xc0140938, "kgsl_perfcounter_get");
static_assert(COUNTER_QUERY == BY_WORD(0xc020093a, 0xc018093a), "kgsl_perfcounter_query");
static_assert(MTP_KGSL_COUNTER_READ == BY_WORD(0xc018093b, 0xc010093b), "kgsl_perfcounter_read");
static_assert(sizeof(struct device_info) == BY_WORD(40, 24), "kgsl_devinfo");
static_assert(offsetof(struct property, size) == BY_WORD(16, 8), "kgsl_device_getproperty");
static_assert(offsetof(struct query, slot_count) == BY_WORD(20, 12), "kgsl_perfcounter_query");
static_assert(offsetof(struct mtp_kgsl_read_list, count) == BY_WORD(8, 4), "kgsl_perfcounter_read");
static_assert(sizeof(struct mtp_kgsl_reading) == 16, "kgsl_perfcounter_read_group");

enum {
    PROPERTY_DEVICE_INFO = 0x01,
    PROPERTY_MODEL = 0x29,
    MAX_SLOTS = 64,
};

static int get_property(int fd, uint32_t type, void *value, size_t size)
{
    memset(value, 0, size);
    return mtp_ioctl(fd, GET_PROPERTY, &(struct property){.type = type, .value = value, .size = size});
}

int mtp_kgsl_open(int *fd, uint32_t *chip_id, struct mtp_error *err)
{
    *fd = mtp_open(O_RDWR, MTP_KGSL_NODE);
    if (*fd == -ENOENT)
        return mtp_fail(err, MTP_E_UNAVAILABLE, "no Adreno GPU with the KGSL driver (" MTP_KGSL_NODE ")");
    if (*fd < 0) {
        if (mtp_fail_errno(err, *fd, "cannot open " MTP_KGSL_NODE) == MTP_E_DENIED)
            mtp_suggest(err, "run from adb shell, or as root");
        return err->code;
    }
    struct device_info info;
    int rc = get_property(*fd, PROPERTY_DEVICE_INFO, &info, sizeof info);
    if (rc < 0)
        return mtp_fail(err, MTP_E_IO, "the KGSL driver does not say which GPU it has: %s", strerror(-rc));
    if (info.chip_id == 0 || info.chip_id == UINT32_MAX)
        return mtp_fail(err, MTP_E_IO, "the KGSL driver gave the senseless chip id 0x%08x", info.chip_id);
    *chip_id = info.chip_id;
    return 0;
}

void mtp_kgsl_model(int fd, char model[MTP_KGSL_MODEL_SIZE])
{
    if (get_property(fd, PROPERTY_MODEL, model, MTP_KGSL_MODEL_SIZE) < 0)
        mtp_read_text(model, MTP_KGSL_MODEL_SIZE, MTP_KGSL_SYSFS "/gpu_model");
    size_t length = 0;
    while (length < MTP_KGSL_MODEL_SIZE && isprint((unsigned char)model[length]))
        length++;
    if (length == MTP_KGSL_MODEL_SIZE || model[length])
        model[0] = '\0';
}

static int query_slots(int fd, uint32_t group, uint32_t countables[MAX_SLOTS])
{
    memset(countables, 0xff, MAX_SLOTS * sizeof *countables);
    struct query query = {.group = group, .countables = countables, .count = MAX_SLOTS};
    int rc = mtp_ioctl(fd, COUNTER_QUERY, &query);
    if (rc < 0)
        return rc;
    return query.slot_count <= MAX_SLOTS ? (int)query.slot_count : -EPROTO;
}

bool mtp_kgsl_is_counting(int fd, uint32_t group, uint32_t countable)
{
    uint32_t countables[MAX_SLOTS];
    for (int slot = query_slots(fd, group, countables); slot > 0; slot--)
        if (countables[slot - 1] == countable)
            return true;
    return false;
}

int mtp_kgsl_slot_count(int fd, uint32_t group)
{
    uint32_t countables[MAX_SLOTS];
    return query_slots(fd, group, countables);
}

int mtp_kgsl_reserve(int fd, uint32_t group, uint32_t countable)
{
    int rc = mtp_ioctl(fd, COUNTER_GET, &(struct reservation){.group = group, .countable = countable});
    return MTP_MIN(rc, 0);
}

int mtp_kgsl_read(int fd, struct mtp_kgsl_reading *readings, size_t count)
{
    struct mtp_kgsl_reading reply[MTP_KGSL_MAX_READS];
    for (size_t i = 0; i < count; i++)
        reply[i] = (struct mtp_kgsl_reading){readings[i].group, readings[i].countable, MTP_KGSL_NOT_WRITTEN};
    int rc = mtp_ioctl(fd, MTP_KGSL_COUNTER_READ,
                       &(struct mtp_kgsl_read_list){.readings = reply, .count = (uint32_t)count});
    if (rc < 0)
        return rc;
    for (size_t i = 0; i < count; i++) {
        if (reply[i].group != readings[i].group || reply[i].countable != readings[i].countable ||
            reply[i].value == MTP_KGSL_NOT_WRITTEN)
            return -EPROTO;
        readings[i].value = reply[i].value;
    }
    return 0;
}
