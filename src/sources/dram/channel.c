#include "sources/dram/channel.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MOST_BYTES_PER_COUNT 4096

/* The open events of this process that are MTP_DRAM_IN_ROUNDS, whichever source has them. */
static atomic_size_t events_in_rounds;

/* What the kernel's scale makes of one count, or 0. The drivers that write "MB" mean MiB. */
static int declared_bytes(const struct mtp_pmu_event *event)
{
    if (strcmp(event->unit, "MiB") != 0 && strcmp(event->unit, "MB") != 0)
        return 0;
    double bytes = event->scale * (1 << 20);
    int whole = bytes <= MOST_BYTES_PER_COUNT ? (int)(bytes + 0.5) : 0;
    return bytes > whole * 0.9999 && bytes < whole * 1.0001 ? whole : 0;
}

static int check_identity(const char *name, const struct mtp_dram_controller *controller,
                          struct mtp_error *err)
{
    char text[128];
    int rc = mtp_read_text(text, sizeof text, MTP_PMU_SYSFS "/%s/%s", name, controller->file);
    if (rc && rc != -ENOENT)
        return mtp_fail_errno(err, rc, "cannot read the %s of %s", controller->file, name);
    if (rc || !mtp_matches(controller->text, text))
        return mtp_fail(err, MTP_E_UNAVAILABLE, "this version of %s is not known (%s: '%s')", name,
                        controller->file, text);
    return 0;
}

int mtp_dram_channel_find(struct mtp_dram_channel *channel, const char *name,
                          const struct mtp_dram_controller *controller, struct mtp_error *err)
{
    *channel = (struct mtp_dram_channel){.controller = controller};
    int rc = mtp_pmu_read(name, &channel->pmu);
    if (rc)
        return mtp_fail_errno(err, rc, "cannot read " MTP_PMU_SYSFS "/%s", name);
    if (controller->file && (rc = check_identity(name, controller, err)))
        return rc;
    for (const struct mtp_dram_term *term = controller->terms; term->event; term++) {
        struct mtp_pmu_event *event = &channel->events[channel->term_count];
        if ((rc = mtp_pmu_event(&channel->pmu, term->event, event, err)))
            return err->code = rc == MTP_E_INVALID ? MTP_E_IO : rc; /* the kernel's text, not the user's */
        int declared = term->bytes > 0 ? declared_bytes(event) : 0;
        channel->kernel_scale |= declared != 0;
        channel->bytes[channel->term_count++] = declared ? declared : term->bytes;
    }
    return 0;
}

void mtp_dram_channel_close(struct mtp_dram_channel *channel)
{
    for (size_t i = 0; i < channel->counter_count; i++)
        mtp_close(&channel->counters[i].fd);
    if (channel->controller->traits & MTP_DRAM_IN_ROUNDS)
        events_in_rounds -= channel->counter_count;
    free(channel->counters);
    channel->counters = NULL;
    channel->counter_count = 0;
}

static int open_counter(struct mtp_dram_channel *channel, size_t term, int cpu)
{
    struct mtp_dram_counter *counters = mtp_grow(channel->counters, channel->counter_count, sizeof *counters);
    if (!counters)
        return -ENOMEM;
    channel->counters = counters;
    const uint64_t *config = channel->events[term].config;
    struct perf_event_attr attr = {.type = channel->pmu.type,
                                   .config = config[0],
                                   .config1 = config[1],
                                   .config2 = config[2],
                                   .read_format = MTP_PERF_TIMES};
    int fd = mtp_perf_open(&attr, -1, cpu, -1);
    if (fd < 0)
        return fd;
    counters[channel->counter_count++] = (struct mtp_dram_counter){
        .fd = fd, .term = term, .needs_baseline = channel->controller->traits & MTP_DRAM_FIRMWARE};
    if (channel->controller->traits & MTP_DRAM_IN_ROUNDS)
        events_in_rounds++;
    return 0;
}

int mtp_dram_channel_open(struct mtp_dram_channel *channel)
{
    mtp_dram_channel_close(channel);
    struct mtp_pmu now;
    int rc = mtp_pmu_read(channel->pmu.name, &now);
    if (rc)
        return rc;
    /* On each CPU of any other list, the same traffic would be counted again. */
    if (!now.uncore || mtp_cpuset_count(&now.cpus) == 0)
        return -ENODEV;
    channel->pmu = now;
    MTP_EACH_CPU (cpu, &now.cpus)
        for (size_t term = 0; rc == 0 && term < channel->term_count; term++)
            rc = open_counter(channel, term, cpu);
    if (rc)
        mtp_dram_channel_close(channel);
    channel->read_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    return rc;
}

static void add_count(const struct mtp_dram_channel *channel, struct mtp_dram_counter *counter,
                      const struct mtp_perf_count *now, uint64_t least_ns, struct mtp_dram_step *step)
{
    if (counter->needs_baseline)
        counter->scaled.value = now->value;
    counter->needs_baseline = false;
    enum mtp_direction direction = channel->controller->terms[counter->term].direction;
    uint64_t due_ns = mtp_rise(counter->seen.enabled_ns, now->enabled_ns);
    step->due_ns += due_ns;
    step->counted_ns += MTP_MIN(due_ns, mtp_rise(counter->seen.running_ns, now->running_ns));
    /* The margin is for the kernel's scheduler clock, which is not ours. */
    step->stopped |= due_ns + least_ns / 100 + MTP_MILLISECOND < least_ns;
    if (now->running_ns == 0 && now->enabled_ns > 0)
        step->starved |= direction == MTP_TOTAL ? MTP_ON_ALL : 1U << direction | 1U << MTP_TOTAL;
    counter->seen = *now;

    /* Time in which it never had a counter is scaled together with its next turn. */
    uint64_t running_ns = mtp_rise(counter->scaled.running_ns, now->running_ns);
    uint64_t enabled_ns = mtp_rise(counter->scaled.enabled_ns, now->enabled_ns);
    if (running_ns == 0)
        return;
    uint64_t count = now->value - counter->scaled.value;
    int bytes = channel->bytes[counter->term];
    counter->scaled = *now;
    if (mtp_is_impossible((double)count * abs(bytes), running_ns))
        step->impossible = true;
    else
        step->bytes[direction] +=
            (int64_t)mtp_scale(count, MTP_MAX(enabled_ns, running_ns), running_ns) * bytes;
}

/* Where a round begins cannot be seen, and whoever reads or closes an event moves it. So many reads hold the
 * beginning of one, even if other programs have as many events open as this one. */
void mtp_dram_channel_refresh(const struct mtp_dram_channel *channel)
{
    struct mtp_perf_count ignored;
    for (size_t reads = 2 * events_in_rounds; reads > 0; reads--)
        mtp_perf_read(channel->counters[0].fd, &ignored);
}

int mtp_dram_channel_read(struct mtp_dram_channel *channel, struct mtp_dram_step *step)
{
    *step = (struct mtp_dram_step){.stopped = channel->counter_count == 0};
    uint64_t least_ns = mtp_clock_ns(CLOCK_MONOTONIC) - channel->read_ns;
    int failure = 0;
    for (size_t i = 0; i < channel->counter_count; i++) {
        struct mtp_perf_count now;
        int rc = mtp_perf_read(channel->counters[i].fd, &now);
        if (rc)
            failure = rc;
        else
            add_count(channel, &channel->counters[i], &now, least_ns, step);
    }
    channel->read_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    return failure;
}
