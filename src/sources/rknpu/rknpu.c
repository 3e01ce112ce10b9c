/* Rockchip's NPU, through the amounts that its driver reads from the hardware: drivers/rknpu of version
 * 0.9.8, rknpu_job.c and rknpu_ioctl.h. */
#include "os/clock.h"
#include "os/drivers.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/units.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER "RKNPU"
#define OWN_NODE "/dev/rknpu"
#define ACTION_ON_OWN_NODE 0xC0087200U
#define ACTION_ON_RENDER_NODE 0xC0086440U

/* The amounts have 32 bits, which bytes at 16 GB/s fill in 268 ms. */
#define POLL_NS (20 * MTP_MILLISECOND)
#define WRAP_NS (250 * MTP_MILLISECOND)
/* A chip that has no counters reports success, and leaves the value as it was. */
#define UNTOUCHED 0xfffffffdU

static const struct {
    uint32_t action;
    enum mtp_direction direction;
} amounts[] = {{14, MTP_WRITE}, {15, MTP_READ}, {16, MTP_READ} /* the weights */};

#define AMOUNTS MTP_COUNT(amounts)

struct rknpu {
    int fd;
    unsigned long request;
    uint32_t last[AMOUNTS];
    uint64_t counts[2]; /* read and written */
    uint64_t read_ns;
};

static int read_amounts(const struct rknpu *npu, uint32_t values[AMOUNTS], struct mtp_error *err)
{
    for (size_t i = 0; i < AMOUNTS; i++) {
        uint32_t argument[] = {amounts[i].action, UNTOUCHED};
        int rc = mtp_ioctl(npu->fd, npu->request, argument);
        if (rc < 0)
            return mtp_fail(err, MTP_E_IO, "the NPU's driver refused to give its counts: %s", strerror(-rc));
        values[i] = argument[1];
    }
    return 0;
}

static int open_node(struct rknpu *npu, struct mtp_error *err)
{
    struct mtp_device_path node;
    npu->request = ACTION_ON_RENDER_NODE;
    if (!mtp_find_render_node(DRIVER, &node)) {
        npu->request = ACTION_ON_OWN_NODE;
        mtp_copy(node.text, sizeof node.text, OWN_NODE);
        if (!mtp_exists(OWN_NODE))
            return mtp_fail(err, MTP_E_UNAVAILABLE, "there is no Rockchip NPU");
    }
    npu->fd = mtp_open(O_RDWR, "%s", node.text);
    if (npu->fd >= 0)
        return 0;
    if (mtp_fail_errno(err, npu->fd, "cannot open %s", node.text) != MTP_E_DENIED)
        return err->code = MTP_E_IO;
    return mtp_suggest(err, "run as root, or join the group that 'ls -l %s' shows", node.text);
}

static bool may_have_two_cores(void)
{
    struct mtp_device_path device;
    char compatible[128];
    return !mtp_find_platform_device(DRIVER, "of_node/compatible", &device) ||
           mtp_read_text(compatible, sizeof compatible, "%s/of_node/compatible", device.text) ||
           strstr(compatible, "rk3576");
}

static int rknpu_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    (void)request;
    struct rknpu *npu = source->state = calloc(1, sizeof *npu);
    if (!npu)
        return mtp_fail_memory(err);
    npu->fd = -1;
    if (open_node(npu, err) || read_amounts(npu, npu->last, err))
        return err->code;
    if (npu->last[0] == UNTOUCHED && npu->last[1] == UNTOUCHED)
        return mtp_fail(err, MTP_E_UNAVAILABLE,
                        "this NPU has no traffic counters, as the RK3588's and RK3583's do not");
    npu->read_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    struct mtp_row *row = mtp_source_add_row(source, "rknpu", "npu_bus", "system");
    mtp_copy(row->method, sizeof row->method,
             "the driver's amounts x 1 B: data and weights read, and data written");
    mtp_row_unit(row, "rknpu", 1, "the driver states no unit, and a count is taken to be a byte");
    if (may_have_two_cores())
        mtp_row_note(row, MTP_NOTE_CORES_MISSING, MTP_ON_ALL,
                     "the driver reads only the first core, and an RK3576 has two");
    mtp_source_fact(source, "polling", "every 20 ms, which keeps the NPU powered");
    source->poll_ns = POLL_NS;
    return 0;
}

/* Any program may clear the amounts, and then all fall at once. One that wraps falls alone, from near its
 * limit. */
static bool were_cleared(const uint32_t last[AMOUNTS], const uint32_t now[AMOUNTS])
{
    unsigned fell = 0;
    for (size_t i = 0; i < AMOUNTS; i++) {
        fell += now[i] < last[i];
        if (now[i] < last[i] && now[i] - last[i] > INT32_MAX)
            return true;
    }
    return fell > 1;
}

static int rknpu_read(struct mtp_source *source, struct mtp_error *err)
{
    struct rknpu *npu = source->state;
    struct mtp_row *row = source->rows;
    uint32_t now[AMOUNTS] = {0};
    if (read_amounts(npu, now, err))
        return err->code;
    /* They are read one by one, so a clear may have come between two. */
    bool any_fell = false;
    for (size_t i = 0; i < AMOUNTS; i++)
        any_fell |= now[i] < npu->last[i];
    if (any_fell && read_amounts(npu, now, err))
        return err->code;
    uint64_t elapsed_ns = mtp_clock_ns(CLOCK_MONOTONIC) - npu->read_ns;
    npu->read_ns += elapsed_ns;
    bool cleared = were_cleared(npu->last, now);
    if (cleared)
        mtp_row_incident(row, MTP_NOTE_COUNTER_RESET, MTP_ON_ALL,
                         "another program, or a power-down, cleared the counters");
    else if ((double)elapsed_ns > WRAP_NS * row->unit.bytes)
        mtp_row_incident(row, MTP_NOTE_WRAP_MISSED, MTP_ON_ALL,
                         "the counters went unread for so long that they may have wrapped unseen");
    for (size_t i = 0; i < AMOUNTS; i++) {
        npu->counts[amounts[i].direction] += cleared ? now[i] : now[i] - npu->last[i];
        npu->last[i] = now[i];
    }
    for (int direction = MTP_READ; direction <= MTP_WRITE; direction++)
        mtp_add_bytes(row->totals.bytes, direction,
                      (uint64_t)((double)npu->counts[direction] * row->unit.bytes) -
                          row->totals.bytes[direction]);
    if (row->totals.bytes[MTP_TOTAL])
        mtp_row_withdraw(row, MTP_NOTE_COUNTER_STUCK);
    else
        mtp_row_note(row, MTP_NOTE_COUNTER_STUCK, MTP_NO_FIGURE(MTP_ON_ALL),
                     "the counters have not moved: it was idle, or they do not work");
    return 0;
}

static void rknpu_close(struct mtp_source *source)
{
    if (source->state)
        mtp_close(&((struct rknpu *)source->state)->fd);
    free(source->state);
}

const struct mtp_source_ops mtp_rknpu_ops = {
    .name = "rknpu",
    .engine = "npu",
    .open = rknpu_open,
    .read = rknpu_read,
    .close = rknpu_close,
};
