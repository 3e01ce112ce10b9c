#include "sources/adreno/events.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/adreno/activity.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#define PREFIX "adreno:"
#define CLOCK_EVENT PREFIX "clock_hz"
#define BUSY_EVENT PREFIX "busy_percent"

const struct mtp_panel_row mtp_adreno_panels[] = {
    {"Activity", "clock", CLOCK_EVENT, MTP_PANEL_HERTZ},
    {"Activity", "busy", BUSY_EVENT, MTP_PANEL_PERCENT},
    {NULL},
};

bool mtp_adreno_knows_event(const char *name)
{
    return !strncasecmp(name, PREFIX, strlen(PREFIX));
}

static void list_group(void (*emit)(const struct mtp_listed_event *event, void *user), void *user,
                       enum mtp_adreno_family family, uint32_t group, int slots)
{
    const char *group_name = mtp_adreno_groups[group];
    if (group == MTP_KGSL_GROUP_BUS && family != MTP_ADRENO_VBIF)
        group_name = "GBIF";
    char name[64], detail[64];
    struct mtp_listed_event event = {"Adreno counters", name, detail};
    snprintf(name, sizeof name, PREFIX "%s:N", group_name);
    snprintf(detail, sizeof detail, "any countable of group %u, %d at a time", group, slots);
    emit(&event, user);
    for (const struct mtp_adreno_countable *known = mtp_adreno_countables; known->name; known++) {
        if (known->group != group || !(known->families & family))
            continue;
        snprintf(name, sizeof name, PREFIX "%s:%s", group_name, known->name);
        snprintf(detail, sizeof detail, "countable %u, beats", known->number);
        emit(&event, user);
    }
}

int mtp_adreno_list(void (*emit)(const struct mtp_listed_event *event, void *user), void *user,
                    struct mtp_error *err)
{
    int fd;
    uint32_t chip_id;
    int rc = mtp_kgsl_open(&fd, &chip_id, err);
    if (rc == 0) {
        emit(&(struct mtp_listed_event){"Adreno activity", CLOCK_EVENT, "the present clock, Hz"}, user);
        emit(&(struct mtp_listed_event){"Adreno activity", BUSY_EVENT, "busy time / elapsed time, %"}, user);
        for (uint32_t group = 0; mtp_adreno_groups[group]; group++) {
            int slots = mtp_kgsl_slot_count(fd, group);
            if (slots > 0)
                list_group(emit, user, mtp_adreno_identify(chip_id).family, group, slots);
        }
    }
    mtp_close(&fd);
    return rc;
}

/* The busy time is the counter just before. */
bool mtp_adreno_derive(const struct mtp_source *source, size_t counter, const uint64_t *rises,
                       uint64_t duration_ns, double *value)
{
    if (duration_ns == 0 || source->counters[counter - 1].doubts)
        return false;
    *value = MTP_MIN(100.0, 100.0 * (double)rises[counter - 1] * MTP_MICROSECOND / (double)duration_ns);
    return true;
}

static int add_counter(struct mtp_adreno_events *events, struct mtp_source *source, const char *name,
                       size_t feed, enum mtp_counter_kind kind, const char *unit, struct mtp_error *err)
{
    struct mtp_counter *counter = mtp_source_add_counter(source, name);
    if (!counter)
        return mtp_fail_memory(err);
    counter->kind = kind;
    counter->unit = unit;
    events->feeds[source->counter_count - 1] = (uint8_t)feed;
    *(feed < MTP_FEED_CLOCK ? &events->uses_meter : &events->uses_sysfs) = true;
    return 0;
}

static int add_busy(struct mtp_adreno_events *events, struct mtp_source *source, const char *name,
                    struct mtp_error *err)
{
    uint64_t busy_us;
    if (!mtp_adreno_busy_us(&busy_us))
        return add_counter(events, source, name, MTP_FEED_RECENT_BUSY_PERCENT, MTP_COUNTER_GAUGE, "%", err);
    int rc = add_counter(events, source, PREFIX "busy_us", MTP_FEED_BUSY_TIME, MTP_COUNTER_INPUT, "us", err);
    return rc ? rc : add_counter(events, source, name, MTP_FEED_BUSY_PERCENT, MTP_COUNTER_DERIVED, "%", err);
}

static int explain_refusal(int errnum, const char *name, struct mtp_error *err)
{
    if (errnum == -EINVAL)
        return mtp_fail(err, MTP_E_INVALID, "'%s': this GPU has no such group or countable", name);
    if (errnum == -E2BIG)
        return mtp_fail(err, MTP_E_INVALID, "at most %d Adreno counters can be read", MTP_KGSL_MAX_READS);
    if (errnum != -EBUSY)
        return mtp_fail(err, MTP_E_IO, "cannot reserve %s: %s", name, strerror(-errnum));
    mtp_fail(err, MTP_E_BUSY, "no counter is free for %s", name);
    return mtp_suggest(err, "ask for fewer of that group; the kernel and other tools hold some too");
}

int mtp_adreno_events_add(struct mtp_adreno_events *events, struct mtp_source *source, const char *name,
                          struct mtp_adreno_meter *meter, enum mtp_adreno_family family,
                          struct mtp_error *err)
{
    if (!strcasecmp(name, CLOCK_EVENT))
        return add_counter(events, source, name, MTP_FEED_CLOCK, MTP_COUNTER_GAUGE, "Hz", err);
    if (!strcasecmp(name, BUSY_EVENT))
        return add_busy(events, source, name, err);
    uint32_t group, countable;
    int rc = mtp_adreno_parse_event(name, family, &group, &countable, err);
    if (rc)
        return rc;
    rc = mtp_adreno_meter_add(meter, group, countable);
    if (rc)
        return explain_refusal(rc, name, err);
    return add_counter(events, source, name, meter->count - 1, MTP_COUNTER_TOTAL, NULL, err);
}

static void set_doubt(struct mtp_counter *counter, bool applies, enum mtp_doubt doubt, const char *note)
{
    counter->doubts = applies ? doubt : MTP_DOUBT_NONE;
    if (applies || counter->note == note)
        counter->note = applies ? note : NULL;
}

void mtp_adreno_events_read_sysfs(const struct mtp_adreno_events *events, struct mtp_source *source)
{
    for (size_t i = 0; i < source->counter_count; i++) {
        struct mtp_counter *counter = &source->counters[i];
        bool known;
        if (events->feeds[i] == MTP_FEED_CLOCK)
            known = mtp_adreno_clock_hz(&counter->count);
        else if (events->feeds[i] == MTP_FEED_BUSY_TIME)
            known = mtp_adreno_busy_us(&counter->count);
        else if (events->feeds[i] == MTP_FEED_RECENT_BUSY_PERCENT)
            known = mtp_adreno_recent_busy_percent(&counter->count);
        else
            continue;
        set_doubt(counter, !known, MTP_DOUBT_UNKNOWN, "its file under " MTP_KGSL_SYSFS " cannot be read");
    }
}

void mtp_adreno_events_update(const struct mtp_adreno_events *events, struct mtp_source *source,
                              struct mtp_adreno_meter *meter, bool gpu_worked)
{
    for (size_t i = 0; i < source->counter_count; i++) {
        size_t place = events->feeds[i];
        struct mtp_counter *counter = &source->counters[i];
        if (place >= MTP_FEED_CLOCK)
            continue;
        if (mtp_adreno_meter_advance(meter, place, 1) != MTP_RISE_EXACT) {
            counter->losses++;
            counter->note = "the counter was cleared, or may have been";
        }
        counter->count += meter->tallies[place].rise;
        counter->running_ns = counter->enabled_ns = meter->read_ns;
        set_doubt(counter, gpu_worked && counter->count == 0, MTP_DOUBT_LOW,
                  "it stayed at 0 while the GPU worked; on some retail GPUs whole groups do");
    }
}

void mtp_adreno_events_lock(const struct mtp_adreno_events *events, struct mtp_source *source)
{
    for (size_t i = 0; i < source->counter_count; i++)
        if (events->feeds[i] < MTP_FEED_CLOCK)
            set_doubt(&source->counters[i], true, MTP_DOUBT_UNKNOWN,
                      "the perfcounter switch is off; run again with --unlock");
}
