#include "sources/dram/pmu_meter.h"

#include "os/file.h"
#include "os/text.h"
#include "sources/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

void mtp_pmu_meter_close(struct mtp_pmu_meter *meter)
{
    for (size_t i = 0; i < meter->channel_count; i++)
        mtp_dram_channel_close(&meter->channels[i]);
    free(meter->channels);
    meter->channels = NULL;
    meter->channel_count = 0;
}

static size_t working_channels(const struct mtp_pmu_meter *meter)
{
    size_t count = 0;
    for (size_t i = 0; i < meter->channel_count; i++)
        count += !meter->channels[i].left_out;
    return count;
}

static int open_channel(struct mtp_dram_channel *channel, struct mtp_error *err)
{
    int rc = mtp_dram_channel_open(channel);
    if (rc == 0)
        return 0;
    if (mtp_fail_errno(err, rc, "cannot open the counters of %s", channel->pmu.name) != MTP_E_DENIED)
        return err->code = rc == -EBUSY || rc == -ENOSPC ? MTP_E_BUSY : MTP_E_IO;
    return mtp_suggest(
        err, "they see the whole system: run as root, or after 'sudo sysctl kernel.perf_event_paranoid=0'");
}

static bool is_intel_model(const uint8_t *models)
{
    char start[256] = "", wanted[48];
    int fd = mtp_open(O_RDONLY, "/proc/cpuinfo");
    mtp_read_fully(fd, start, sizeof start - 1);
    mtp_close(&fd);
    const char *model = strstr(start, "\nmodel\t");
    for (; model && *models; models++) {
        snprintf(wanted, sizeof wanted, ": %u\n", *models);
        if (mtp_starts_with(model + strcspn(model, ":"), wanted))
            return strstr(start, "family\t: 6\n") != NULL;
    }
    return false;
}

static bool is_instance(const struct mtp_dram_controller *controller, const char *name)
{
    if (controller->traits & MTP_DRAM_KNOWN_BY_EVENT)
        return mtp_exists(MTP_PMU_SYSFS "/%s/events/%s", name, controller->terms[0].event);
    return mtp_matches(controller->pmu, name) &&
           (!controller->intel_models || is_intel_model(controller->intel_models));
}

/* A channel that does not work stays in the list, so that it can be named. */
static int add_channel(const char *name, void *user)
{
    struct mtp_pmu_meter *meter = user;
    if (!is_instance(meter->controller, name))
        return 0;
    struct mtp_dram_channel *channels = mtp_grow(meter->channels, meter->channel_count, sizeof *channels);
    if (!channels)
        return -ENOMEM;
    meter->channels = channels;
    struct mtp_dram_channel *channel = &channels[meter->channel_count++];
    struct mtp_error why;
    if (!mtp_dram_channel_find(channel, name, meter->controller, &why) && !open_channel(channel, &why))
        return 0;
    channel->left_out = true;
    if (why.code == MTP_E_DENIED && !why.fix[0])
        mtp_suggest(&why, "run as root");
    if (!meter->refusal.code || (meter->refusal.code == MTP_E_UNAVAILABLE && why.code != MTP_E_UNAVAILABLE))
        meter->refusal = why;
    return 0;
}

static int find_unknown_width(const char *name, void *err)
{
    for (const char *const *pattern = mtp_dram_unknown_widths; *pattern; pattern++)
        if (mtp_matches(*pattern, name))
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
static int choose_controller(struct mtp_pmu_meter *meter, const struct listing *pmus, const char *absence,
                             struct mtp_error *err)
{
    const char *refused = "";
    bool seeks_dram = meter->controller == mtp_dram_controllers;
    for (; meter->controller->pmu; meter->controller++) {
        if (!strcmp(meter->controller->pmu, refused))
            continue;
        for (size_t i = 0; i < pmus->count; i++)
            if (add_channel(pmus->names[i], meter))
                return mtp_fail_memory(err);
        if (working_channels(meter) > 0)
            return 0;
        if (meter->channel_count && meter->refusal.code != MTP_E_UNAVAILABLE &&
            !(meter->controller->traits & MTP_DRAM_KNOWN_BY_EVENT))
            refused = meter->controller->pmu;
        mtp_pmu_meter_close(meter);
    }
    if (meter->refusal.code) {
        *err = meter->refusal;
        return err->code;
    }
    for (size_t i = 0; seeks_dram && i < pmus->count; i++)
        if (find_unknown_width(pmus->names[i], err))
            return err->code;
    return mtp_fail(err, MTP_E_UNAVAILABLE, "%s", absence);
}

int mtp_pmu_meter_open(struct mtp_pmu_meter *meter, const struct mtp_dram_controller *controllers,
                       const char *absence, struct mtp_error *err)
{
    *meter = (struct mtp_pmu_meter){.controller = controllers};
    struct listing pmus = {0};
    int rc = mtp_list_dir(keep_name, &pmus, MTP_PMU_SYSFS);
    if (rc == 0)
        rc = choose_controller(meter, &pmus, absence, err);
    else
        rc = mtp_fail(err, MTP_E_UNAVAILABLE, "cannot look for its PMUs in " MTP_PMU_SYSFS ": %s",
                      strerror(-rc));
    for (size_t i = 0; i < pmus.count; i++)
        free(pmus.names[i]);
    free(pmus.names);
    return rc;
}

static void describe_method(const struct mtp_pmu_meter *meter, char *text, size_t size)
{
    const struct mtp_dram_channel *first = meter->channels;
    while (first->left_out)
        first++;
    const struct mtp_dram_term *terms = meter->controller->terms;
    for (size_t i = 0; i < first->term_count; i++) {
        bool continues = i > 0 && terms[i].direction == terms[i - 1].direction;
        const char *joint = !continues ? ", " : first->bytes[i] < 0 ? " - " : " + ";
        mtp_append(text, size, "%s%s x %d B", i ? joint : "", terms[i].event, abs(first->bytes[i]));
    }
    mtp_append(text, size, " (%s: %s", first->kernel_scale ? "kernel's scale" : "table", first->pmu.name);
    if (meter->channel_count > 1)
        mtp_append(text, size, " and %zu more", meter->channel_count - 1);
    mtp_append(text, size, ")");
}

static void note_left_out(const struct mtp_pmu_meter *meter, struct mtp_row *row)
{
    char names[MTP_NOTE_SIZE] = "";
    size_t working = working_channels(meter);
    for (size_t i = 0; i < meter->channel_count; i++)
        if (meter->channels[i].left_out)
            mtp_append(names, sizeof names, "%s%s", names[0] ? ", " : "", meter->channels[i].pmu.name);
    mtp_row_note(row, MTP_NOTE_CHANNEL_LEFT_OUT, working ? MTP_ON_ALL : MTP_NO_FIGURE(MTP_ON_ALL),
                 "%zu of %zu channels did not open or gave impossible counts, and are left out: %s",
                 meter->channel_count - working, meter->channel_count, names);
}

static void note_limits(const struct mtp_dram_controller *controller, struct mtp_row *row)
{
    if (controller->terms[0].direction == MTP_TOTAL)
        mtp_row_note(row, MTP_NOTE_NO_SPLIT, MTP_ON_SPLIT,
                     "this controller counts reads and writes together");
    if (controller->unit_key)
        mtp_row_unit(row, controller->unit_key, controller->terms[0].bytes, controller->assumption);
    else if (controller->assumption)
        mtp_row_note(row, MTP_NOTE_WIDTH_GUESSED, MTP_ON_ALL, "%s", controller->assumption);
    if (controller->reach == MTP_DRAM_CPUS_ONLY)
        mtp_row_note(row, MTP_NOTE_CPUS_ONLY, MTP_ON_ALL, "this PMU does not see the GPU's traffic");
    if (controller->reach == MTP_DRAM_CLUSTER_EXIT)
        mtp_row_note(row, MTP_NOTE_CPUS_ONLY, MTP_ON_NONE,
                     "this is what leaves the CPUs' shared cache, not what reaches DRAM");
}

void mtp_pmu_meter_describe(const struct mtp_pmu_meter *meter, struct mtp_row *row)
{
    describe_method(meter, row->method, sizeof row->method);
    note_limits(meter->controller, row);
    if (working_channels(meter) < meter->channel_count)
        note_left_out(meter, row);
    if (meter->controller->traits & MTP_DRAM_FIRMWARE)
        row->resolution_ns = MTP_MILLISECOND;
}

void mtp_pmu_meter_refresh(const struct mtp_pmu_meter *meter)
{
    for (size_t i = 0; i < meter->channel_count && (meter->controller->traits & MTP_DRAM_IN_ROUNDS); i++) {
        if (meter->channels[i].counter_count > 0) {
            mtp_dram_channel_refresh(&meter->channels[i]);
            return;
        }
    }
}

static void add_step(struct mtp_pmu_meter *meter, struct mtp_dram_channel *channel,
                     const struct mtp_dram_step *step, struct mtp_row *row)
{
    if (step->impossible) {
        channel->left_out = true;
        mtp_dram_channel_close(channel);
        note_left_out(meter, row);
        return;
    }
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        meter->bytes[direction] += step->bytes[direction];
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

static void update_totals(struct mtp_pmu_meter *meter, struct mtp_row *row)
{
    uint64_t *totals = row->totals.bytes;
    uint64_t before = totals[MTP_TOTAL];
    double factor = row->unit.key ? row->unit.bytes / row->unit.built_in_bytes : 1;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        int64_t bytes = meter->bytes[direction];
        if (factor != 1)
            bytes = (int64_t)((double)bytes * factor);
        if (bytes > (int64_t)totals[direction])
            mtp_add_bytes(totals, direction, (uint64_t)bytes - totals[direction]);
    }
    /* An engine may rest, but memory never does. */
    if ((meter->controller->traits & MTP_DRAM_FIRMWARE) && !strcmp(row->engine, "system"))
        mtp_pulse_check(&meter->pulse, totals[MTP_TOTAL] > before, row);
}

int mtp_pmu_meter_read(struct mtp_pmu_meter *meter, struct mtp_row *row, struct mtp_error *err)
{
    unsigned starved = 0;
    int status = 0;
    for (size_t i = 0; i < meter->channel_count; i++) {
        struct mtp_dram_channel *channel = &meter->channels[i];
        struct mtp_dram_step step;
        if (channel->left_out)
            continue;
        int rc = mtp_dram_channel_read(channel, &step);
        if (rc)
            status = mtp_fail_errno(err, rc, "cannot read the counters of %s", channel->pmu.name);
        add_step(meter, channel, &step, row);
        starved |= step.starved;
    }
    update_totals(meter, row);
    if (row->totals.bytes[MTP_TOTAL] || starved)
        mtp_row_withdraw(row, MTP_NOTE_COUNTER_STUCK);
    else
        mtp_row_note(row, MTP_NOTE_COUNTER_STUCK, MTP_NO_FIGURE(MTP_ON_ALL), "the counters have not moved%s",
                     strcmp(row->engine, "system") ? ": it was idle, or they do not work" : "");
    if (starved)
        mtp_row_note(
            row, MTP_NOTE_COUNTER_TAKEN, starved,
            "an event never got a counter: another tool holds them, or the run was too short for its turn");
    else
        mtp_row_withdraw(row, MTP_NOTE_COUNTER_TAKEN);
    return status;
}
