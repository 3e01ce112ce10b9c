/* The memory's clock, as raw events: a DRAM that is held back explains a slow token that moved the usual
 * bytes. */
#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/source.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define HERTZ_EVENT "dram:clock_hz"
#define PERCENT_EVENT "dram:clock_percent"
#define SNAPDRAGON "/sys/devices/system/cpu/bus_dcvs/DDR"
#define DEVFREQ "/sys/class/devfreq"
#define POLL_NS (20 * MTP_MILLISECOND)

/* Tensor and Exynos; MediaTek; Rockchip. */
static const char *const devfreq_names[] = {"*devfreq_mif", "mtk-dvfsrc-devfreq", "dmc"};

/* The counters that feed the events. */
enum {
    CYCLES,
    SAMPLED_NS,
    INPUTS,
};

struct memory_clock {
    char folder[128];
    int fd;
    uint64_t highest_hz;  /* or 0 */
    uint64_t hz, read_ns; /* at the last read */
};

/* Drivers give kilohertz or hertz. No DRAM is so slow or so fast that one could pass for the other. 0 if
 * neither. */
static uint64_t to_hertz(uint64_t value)
{
    if (value >= 50000 && value < 50000000)
        return value * 1000;
    return value >= 50000000 && value < UINT64_C(50000000000) ? value : 0;
}

static int visit_devfreq(const char *name, void *user)
{
    struct memory_clock *clock = user;
    for (size_t i = 0; i < MTP_COUNT(devfreq_names); i++)
        if (mtp_matches(devfreq_names[i], name))
            return snprintf(clock->folder, sizeof clock->folder, DEVFREQ "/%s", name);
    return 0;
}

static int read_hertz(struct memory_clock *clock, uint64_t *hz, struct mtp_error *err)
{
    uint64_t value = 0;
    int rc = clock->fd < 0 ? clock->fd : mtp_reread_u64(clock->fd, &value);
    *hz = to_hertz(value);
    if (rc)
        return mtp_fail_errno(err, rc, "cannot read %s/cur_freq", clock->folder);
    return *hz ? 0 : mtp_fail(err, MTP_E_IO, "%s/cur_freq holds no clock rate", clock->folder);
}

static int find_clock(struct memory_clock *clock, struct mtp_error *err)
{
    char rates[1024];
    *clock = (struct memory_clock){.folder = SNAPDRAGON, .fd = -1};
    if (!mtp_exists(SNAPDRAGON "/cur_freq") && mtp_list_dir(visit_devfreq, clock, DEVFREQ) <= 0)
        return mtp_fail(err, MTP_E_UNAVAILABLE, "the kernel shows no memory clock");
    clock->fd = mtp_open(O_RDONLY, "%s/cur_freq", clock->folder);
    if (read_hertz(clock, &clock->hz, err))
        return err->code = err->code == MTP_E_DENIED ? MTP_E_DENIED : MTP_E_IO;
    clock->read_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    if (mtp_read_text(rates, sizeof rates, "%s/available_frequencies", clock->folder))
        return 0;
    uint64_t rate;
    for (char *rest = rates, *item; (item = mtp_next_item(&rest, " ")) && mtp_parse_u64(item, &rate);)
        clock->highest_hz = MTP_MAX(clock->highest_hz, to_hertz(rate));
    return 0;
}

static bool clock_knows_event(const char *name)
{
    return !strcasecmp(name, HERTZ_EVENT) || !strcasecmp(name, PERCENT_EVENT);
}

static int clock_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    struct memory_clock *clock = source->state = malloc(sizeof *clock);
    if (!clock)
        return mtp_fail_memory(err);
    if (find_clock(clock, err))
        return err->code;
    mtp_source_fact(source, "file", "%s/cur_freq", clock->folder);
    for (size_t i = 0; i < INPUTS + MTP_MAX(request->event_count, 1); i++) {
        bool percent = i >= INPUTS && request->event_count &&
                       !strcasecmp(request->events[i - INPUTS].name, PERCENT_EVENT);
        struct mtp_counter *counter = mtp_source_add_counter(source, i < INPUTS ? ""
                                                                     : percent  ? PERCENT_EVENT
                                                                                : HERTZ_EVENT);
        if (!counter)
            return mtp_fail_memory(err);
        counter->kind = i < INPUTS ? MTP_COUNTER_INPUT : MTP_COUNTER_DERIVED;
        counter->unit = percent ? "%" : "Hz";
    }
    source->poll_ns = POLL_NS;
    return 0;
}

/* Each rate is taken to have held for half of the time between two reads. */
static int clock_read(struct mtp_source *source, struct mtp_error *err)
{
    struct memory_clock *clock = source->state;
    uint64_t hz;
    if (read_hertz(clock, &hz, err))
        return err->code;
    uint64_t elapsed_ns = mtp_clock_ns(CLOCK_MONOTONIC) - clock->read_ns;
    source->counters[CYCLES].count += mtp_scale(elapsed_ns, (clock->hz + hz) / 2, MTP_SECOND);
    source->counters[SAMPLED_NS].count += elapsed_ns;
    clock->read_ns += elapsed_ns;
    clock->hz = hz;
    return 0;
}

static bool clock_derive(const struct mtp_source *source, size_t counter, const uint64_t *rises,
                         uint64_t duration_ns, double *value)
{
    const struct memory_clock *clock = source->state;
    bool percent = !strcmp(source->counters[counter].name, PERCENT_EVENT);
    (void)duration_ns;
    if (rises[SAMPLED_NS] == 0 || (percent && clock->highest_hz == 0))
        return false;
    /* In whole megahertz, since the samples support no more. */
    double hz = 1e6 * (double)mtp_scale(rises[CYCLES], MTP_MICROSECOND, rises[SAMPLED_NS]);
    *value = percent ? 100 * hz / (double)clock->highest_hz : hz;
    return true;
}

static void clock_close(struct mtp_source *source)
{
    if (source->state)
        mtp_close(&((struct memory_clock *)source->state)->fd);
    free(source->state);
}

static int clock_list(void (*emit)(const struct mtp_listed_event *event, void *user), void *user,
                      struct mtp_error *err)
{
    struct memory_clock clock;
    int rc = find_clock(&clock, err);
    mtp_close(&clock.fd);
    if (rc == 0)
        emit(&(struct mtp_listed_event){"Memory", HERTZ_EVENT, "the mean clock, from a sample every 20 ms"},
             user);
    if (rc == 0 && clock.highest_hz)
        emit(&(struct mtp_listed_event){"Memory", PERCENT_EVENT,
                                        "that, over the highest that the driver lists"},
             user);
    return rc;
}

static const struct mtp_panel_row panels[] = {
    {"Memory", "clock", HERTZ_EVENT, MTP_PANEL_HERTZ},
    {"Memory", "of its highest", PERCENT_EVENT, MTP_PANEL_PERCENT},
    {NULL},
};

const struct mtp_source_ops mtp_dram_clock_ops = {
    .name = "dram-clock",
    .engine = "system",
    .flags = MTP_SOURCE_WHEN_NAMED | MTP_SOURCE_CONTEXT,
    .open = clock_open,
    .read = clock_read,
    .close = clock_close,
    .knows_event = clock_knows_event,
    .derive = clock_derive,
    .list = clock_list,
    .panels = panels,
};
