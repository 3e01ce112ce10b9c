/* The memory controller's own counters: everything that reaches DRAM, whoever causes it. */
#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/dram/channel.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Bounds what is lost when a channel's CPU goes offline, and keeps the scaling of shared counters local in
 * time. */
#define POLL_NS (200 * MTP_MILLISECOND)

struct dram {
    const struct mtp_dram_controller *controller;
    struct mtp_dram_channel *channels;
    size_t channel_count;
    /* By the terms' directions. They may dip, where one event is taken from another. */
    int64_t bytes[MTP_DIRECTIONS];
    struct mtp_error refusal; /* of a channel; code 0 if there was none */
};

static void close_channels(struct dram *dram)
{
    for (size_t i = 0; i < dram->channel_count; i++)
        mtp_dram_channel_close(&dram->channels[i]);
    free(dram->channels);
    dram->channels = NULL;
    dram->channel_count = 0;
}

static size_t working_channels(const struct dram *dram)
{
    size_t count = 0;
    for (size_t i = 0; i < dram->channel_count; i++)
        count += !dram->channels[i].left_out;
    return count;
}

static int open_channel(struct mtp_dram_channel *channel, struct mtp_error *err)
{
    int rc = mtp_dram_channel_open(channel);
    if (rc == 0)
        return 0;
    if (mtp_fail_errno(err, rc, "cannot open the counters of %s", channel->pmu.name) != MTP_E_DENIED)
        return err->code = rc == -EBUSY ? MTP_E_BUSY : MTP_E_IO;
    return mtp_suggest(
        err, "they see the whole system: run as root, or after 'sudo sysctl kernel.perf_event_paranoid=0'");
}

/* A channel that does not work stays in the list, so that it can be named. */
static int add_channel(const char *name, void *user)
{
    struct dram *dram = user;
    if (fnmatch(dram->controller->pmu, name, 0))
        return 0;
    struct mtp_dram_channel *channels = mtp_grow(dram->channels, dram->channel_count, sizeof *channels);
    if (!channels)
        return -ENOMEM;
    dram->channels = channels;
    struct mtp_dram_channel *channel = &channels[dram->channel_count++];
    struct mtp_error why;
    if (!mtp_dram_channel_find(channel, name, dram->controller, &why) && !open_channel(channel, &why))
        return 0;
    channel->left_out = true;
    if (why.code == MTP_E_DENIED && !why.fix[0])
        mtp_suggest(&why, "run as root");
    if (!dram->refusal.code || (dram->refusal.code == MTP_E_UNAVAILABLE && why.code != MTP_E_UNAVAILABLE))
        dram->refusal = why;
    return 0;
}

static int find_unknown_width(const char *name, void *err)
{
    for (const char *const *pattern = mtp_dram_unknown_widths; *pattern; pattern++)
        if (!fnmatch(*pattern, name, 0))
            return mtp_fail(err, MTP_E_UNAVAILABLE, "how many bytes a count of %s stands for is not known",
                            name);
    return 0;
}

struct listing {
    char **names;
    size_t count;
};

static int keep_name(const char *name, void *user)
{
    struct listing *listing = user;
    char **names = mtp_grow(listing->names, listing->count, sizeof *names);
    if (!names)
        return -ENOMEM;
    listing->names = names;
    return (names[listing->count++] = strdup(name)) ? 0 : -ENOMEM;
}

/* Takes the first kind of controller that works. A refusal that is not "no such thing" ends the search for
 * PMUs of that name, since a later row may be meant for another chip. */
static int choose_controller(struct dram *dram, const struct listing *pmus, struct mtp_error *err)
{
    const char *refused = "";
    for (; dram->controller->pmu; dram->controller++) {
        if (!strcmp(dram->controller->pmu, refused))
            continue;
        for (size_t i = 0; i < pmus->count; i++)
            if (add_channel(pmus->names[i], dram))
                return mtp_fail_memory(err);
        if (working_channels(dram) > 0)
            return 0;
        if (dram->channel_count && dram->refusal.code != MTP_E_UNAVAILABLE)
            refused = dram->controller->pmu;
        close_channels(dram);
    }
    if (dram->refusal.code) {
        *err = dram->refusal;
        return err->code;
    }
    for (size_t i = 0; i < pmus->count; i++)
        if (find_unknown_width(pmus->names[i], err))
            return err->code;
    return mtp_fail(err, MTP_E_UNAVAILABLE, "the kernel shows no memory controller that memtraffic knows");
}

static int open_controller(struct dram *dram, struct mtp_error *err)
{
    struct listing pmus = {0};
    int rc = mtp_list_dir(keep_name, &pmus, MTP_PMU_SYSFS);
    if (rc == 0)
        rc = choose_controller(dram, &pmus, err);
    else
        rc = mtp_fail(err, MTP_E_UNAVAILABLE, "cannot look for a memory controller in " MTP_PMU_SYSFS ": %s",
                      strerror(-rc));
    for (size_t i = 0; i < pmus.count; i++)
        free(pmus.names[i]);
    free(pmus.names);
    return rc;
}

static void describe_method(const struct dram *dram, char *text, size_t size)
{
    const struct mtp_dram_channel *first = dram->channels;
    while (first->left_out)
        first++;
    const struct mtp_dram_term *terms = dram->controller->terms;
    for (size_t i = 0; i < first->term_count; i++) {
        bool continues = i > 0 && terms[i].direction == terms[i - 1].direction;
        const char *joint = !continues ? ", " : first->bytes[i] < 0 ? " - " : " + ";
        mtp_append(text, size, "%s%s x %d B", i ? joint : "", terms[i].event, abs(first->bytes[i]));
    }
    mtp_append(text, size, " (%s: %s", first->kernel_scale ? "kernel's scale" : "table", first->pmu.name);
    if (dram->channel_count > 1)
        mtp_append(text, size, " and %zu more", dram->channel_count - 1);
    mtp_append(text, size, ")");
}

static void note_left_out(const struct dram *dram, struct mtp_row *row)
{
    char names[MTP_NOTE_SIZE] = "";
    size_t working = working_channels(dram);
    for (size_t i = 0; i < dram->channel_count; i++)
        if (dram->channels[i].left_out)
            mtp_append(names, sizeof names, "%s%s", names[0] ? ", " : "", dram->channels[i].pmu.name);
    mtp_row_note(row, MTP_NOTE_CHANNEL_LEFT_OUT, working ? MTP_ON_ALL : MTP_NO_FIGURE(MTP_ON_ALL),
                 "%zu of %zu channels did not open or gave impossible counts, and are left out: %s",
                 dram->channel_count - working, dram->channel_count, names);
}

static void note_limits(const struct mtp_dram_controller *controller, struct mtp_row *row)
{
    if (controller->terms[0].direction == MTP_TOTAL)
        mtp_row_note(row, MTP_NOTE_NO_SPLIT, MTP_ON_SPLIT,
                     "this controller counts reads and writes together");
    if (controller->assumption)
        mtp_row_note(row, MTP_NOTE_WIDTH_GUESSED, MTP_ON_ALL, "%s", controller->assumption);
    if (controller->reach == MTP_DRAM_CPUS_ONLY)
        mtp_row_note(row, MTP_NOTE_CPUS_ONLY, MTP_ON_ALL, "this PMU does not see the GPU's traffic");
    if (controller->reach == MTP_DRAM_CLUSTER_EXIT)
        mtp_row_note(row, MTP_NOTE_CPUS_ONLY, MTP_ON_NONE,
                     "this is what leaves the CPUs' shared cache, not what reaches DRAM");
}

static int dram_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    (void)request;
    struct dram *dram = source->state = calloc(1, sizeof *dram);
    if (!dram)
        return mtp_fail_memory(err);
    dram->controller = mtp_dram_controllers;
    int rc = open_controller(dram, err);
    if (rc)
        return rc;
    const char *point = dram->controller->reach == MTP_DRAM_CLUSTER_EXIT ? "cluster_exit" : "dram";
    struct mtp_row *row = mtp_source_add_row(source, "dram", point, "system");
    describe_method(dram, row->method, sizeof row->method);
    note_limits(dram->controller, row);
    if (working_channels(dram) < dram->channel_count)
        note_left_out(dram, row);
    mtp_source_fact(source, "channels", "%zu", dram->channel_count);
    source->poll_ns = POLL_NS;
    return 0;
}

static void add_step(struct dram *dram, struct mtp_dram_channel *channel, const struct mtp_dram_step *step,
                     struct mtp_row *row)
{
    if (step->impossible) {
        channel->left_out = true;
        mtp_dram_channel_close(channel);
        note_left_out(dram, row);
        return;
    }
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        dram->bytes[direction] += step->bytes[direction];
    row->totals.due_ns += step->due_ns;
    row->totals.counted_ns += step->counted_ns;
    if (step->stopped) {
        /* Most drivers move their events to another CPU. If this one did not, the cpumask tells where to go.
         */
        mtp_row_incident(row, MTP_NOTE_CPU_OFFLINE, MTP_ON_ALL,
                         "%s stopped counting for a while, as it does when its CPU goes offline",
                         channel->pmu.name);
        mtp_dram_channel_open(channel);
    }
}

static int dram_read(struct mtp_source *source, struct mtp_error *err)
{
    struct dram *dram = source->state;
    struct mtp_row *row = &source->rows[0];
    unsigned starved = 0;
    int status = 0;
    for (size_t i = 0; i < dram->channel_count; i++) {
        struct mtp_dram_channel *channel = &dram->channels[i];
        struct mtp_dram_step step;
        if (channel->left_out)
            continue;
        int rc = mtp_dram_channel_read(channel, &step);
        if (rc)
            status = mtp_fail_errno(err, rc, "cannot read the counters of %s", channel->pmu.name);
        add_step(dram, channel, &step, row);
        starved |= step.starved;
    }
    uint64_t *totals = row->totals.bytes;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        if (dram->bytes[direction] > (int64_t)totals[direction])
            mtp_add_bytes(totals, direction, (uint64_t)dram->bytes[direction] - totals[direction]);
    if (totals[MTP_TOTAL] || starved)
        mtp_row_withdraw(row, MTP_NOTE_COUNTER_STUCK);
    else
        mtp_row_note(row, MTP_NOTE_COUNTER_STUCK, MTP_NO_FIGURE(MTP_ON_ALL),
                     "the controller's counters have not moved");
    if (starved)
        mtp_row_note(row, MTP_NOTE_COUNTER_TAKEN, starved,
            "an event never got a counter: another tool holds them, or the run was too short for its turn");
    else
        mtp_row_withdraw(row, MTP_NOTE_COUNTER_TAKEN);
    return status;
}

static void dram_close(struct mtp_source *source)
{
    if (source->state)
        close_channels(source->state);
    free(source->state);
}

const struct mtp_source_ops mtp_dram_ops = {
    .name = "dram",
    .engine = "system",
    .open = dram_open,
    .read = dram_read,
    .close = dram_close,
};
