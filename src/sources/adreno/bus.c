#include "sources/adreno/bus.h"

#include "os/text.h"

#include <errno.h>
#include <string.h>

struct beat_counter {
    uint32_t countable; /* 0 ends a list */
    enum mtp_direction direction;
};

/* The kernel's bus governor holds the first two lists (adreno.c in KGSL), so they need no free slot. */
static const struct beat_counter vbif_total[] = {{85, MTP_TOTAL}, {0}};
static const struct beat_counter gbif_ports[] = {
    {34, MTP_READ}, {35, MTP_READ}, {46, MTP_WRITE}, {47, MTP_WRITE}, {0}};
static const struct beat_counter vbif_split[] = {{63, MTP_READ}, {84, MTP_WRITE}, {0}};
static const struct beat_counter gbif_more_ports[] = {
    {112, MTP_READ}, {113, MTP_READ}, {124, MTP_WRITE}, {125, MTP_WRITE}, {0}};

enum {
    CHECKED_FROM_BEATS = 1000000, /* the registers are not read at one instant, so small counts differ */
    TOLERATED_PERCENT = 2,
};

/* All of the list, or none. */
static int reserve(struct mtp_adreno_bus *bus, struct mtp_adreno_meter *meter,
                   const struct beat_counter *counters)
{
    for (; counters->countable; counters++) {
        int rc = mtp_adreno_meter_add(meter, MTP_KGSL_GROUP_BUS, counters->countable);
        if (rc) {
            meter->count = bus->count;
            return rc;
        }
        bus->directions[meter->count - 1] = counters->direction;
    }
    bus->count = meter->count;
    return 0;
}

/* For a chip that we do not know, what the governor counts tells the two kinds of bus apart. */
static bool has_vbif(const struct mtp_adreno_meter *meter, const struct mtp_adreno_chip *chip)
{
    if (chip->traits & MTP_ADRENO_UNLISTED) {
        if (mtp_kgsl_is_counting(meter->fd, MTP_KGSL_GROUP_BUS, gbif_ports[0].countable))
            return false;
        if (mtp_kgsl_is_counting(meter->fd, MTP_KGSL_GROUP_BUS, vbif_total[0].countable))
            return true;
    }
    return chip->family == MTP_ADRENO_VBIF;
}

int mtp_adreno_bus_reserve(struct mtp_adreno_bus *bus, struct mtp_adreno_meter *meter,
                           const struct mtp_adreno_chip *chip, struct mtp_error *err)
{
    *bus = (struct mtp_adreno_bus){.beat_bytes = chip->beat_bytes, .split = true};
    bool vbif = has_vbif(meter, chip);
    int rc = reserve(bus, meter, vbif ? vbif_total : gbif_ports);
    if (rc == -EBUSY) {
        mtp_fail(err, MTP_E_BUSY, "another tool holds the GPU's bus counters");
        return mtp_suggest(err, "close the other GPU profiler");
    }
    if (rc)
        return mtp_fail(err, MTP_E_IO, "cannot reserve the GPU's bus counters: %s", strerror(-rc));
    if (vbif)
        bus->split = reserve(bus, meter, vbif_split) == 0;
    else if (chip->traits & MTP_ADRENO_MORE_PORTS)
        bus->short_of_ports = reserve(bus, meter, gbif_more_ports) != 0;
    return 0;
}

static void describe_direction(const struct mtp_adreno_bus *bus, const struct mtp_adreno_meter *meter,
                               enum mtp_direction direction, const char *label, struct mtp_row *row)
{
    const char *before = "";
    mtp_append(row->method, sizeof row->method, "%s = (", label);
    for (size_t i = 0; i < bus->count; i++) {
        if (bus->directions[i] == direction) {
            mtp_append(row->method, sizeof row->method, "%s%u", before, meter->readings[i].countable);
            before = " + ";
        }
    }
    mtp_append(row->method, sizeof row->method, ") x %u B", bus->beat_bytes);
}

void mtp_adreno_bus_describe(const struct mtp_adreno_bus *bus, const struct mtp_adreno_meter *meter,
                             struct mtp_row *row)
{
    snprintf(row->method, sizeof row->method,
             "data beats by %s countable: ", bus->directions[0] == MTP_TOTAL ? "VBIF" : "GBIF");
    if (bus->split) {
        describe_direction(bus, meter, MTP_READ, "read", row);
        describe_direction(bus, meter, MTP_WRITE, ", write", row);
    } else {
        describe_direction(bus, meter, MTP_TOTAL, "total", row);
        mtp_row_note(row, MTP_NOTE_NO_SPLIT, MTP_ON_SPLIT,
                     "no bus counter was free to count reads and writes apart");
    }
    if (bus->short_of_ports)
        mtp_row_note(row, MTP_NOTE_PORTS_MISSING, MTP_ON_ALL,
                     "this GPU may have four bus ports, and counters were free for only two");
}

static bool feeds_row(const struct mtp_adreno_bus *bus, size_t counter)
{
    return bus->directions[counter] != MTP_TOTAL || !bus->split;
}

struct mtp_direct_kgsl mtp_adreno_bus_direct(const struct mtp_adreno_bus *bus,
                                             const struct mtp_adreno_meter *meter)
{
    struct mtp_direct_kgsl direct = {meter->fd, MTP_KGSL_GROUP_BUS, (uint32_t)bus->count};
    for (size_t i = 0; i < bus->count; i++)
        direct.countables[i] =
            (struct mtp_direct_countable){meter->readings[i].countable, (uint16_t)bus->directions[i],
                                          (uint16_t)(feeds_row(bus, i) ? bus->beat_bytes : 0)};
    return direct;
}

/* The VBIF's read and write countables are less well attested than the governor's total. */
static void check_split(const struct mtp_adreno_bus *bus, struct mtp_row *row)
{
    uint64_t sum = bus->beats[MTP_READ] + bus->beats[MTP_WRITE];
    uint64_t larger = MTP_MAX(sum, bus->beats[MTP_TOTAL]);
    uint64_t difference = larger - MTP_MIN(sum, bus->beats[MTP_TOTAL]);
    if (larger >= CHECKED_FROM_BEATS && difference > larger / 100 * TOLERATED_PERCENT)
        mtp_row_note(row, MTP_NOTE_COUNTERS_DISAGREE, MTP_ON_ALL,
                     "reads and writes do not add up to the kernel's count of all beats (adreno:VBIF:85), so "
                     "this GPU numbers its counters differently");
    else
        mtp_row_withdraw(row, MTP_NOTE_COUNTERS_DISAGREE);
}

static void note_verdict(enum mtp_adreno_verdict verdict, struct mtp_row *row)
{
    if (verdict == MTP_RISE_AFTER_RESET)
        mtp_row_incident(row, MTP_NOTE_COUNTER_RESET, MTP_ON_ALL,
                         "the GPU slept or restarted, which cleared its counters before they were read");
    else if (verdict == MTP_RISE_MAY_HIDE_RESET)
        mtp_row_incident(row, MTP_NOTE_POLL_LATE, MTP_ON_ALL,
                         "the counters went unread for so long that the GPU may have slept and cleared them");
    else if (verdict == MTP_RISE_MAY_HIDE_WRAP)
        mtp_row_incident(row, MTP_NOTE_WRAP_MISSED, MTP_ON_ALL,
                         "the counters went unread for so long that they may have wrapped unseen");
    else if (verdict == MTP_RISE_ABSURD)
        mtp_row_incident(row, MTP_NOTE_ABSURD_COUNT, MTP_ON_ALL,
                         "the driver gave an impossible count, which was left out");
}

int mtp_adreno_bus_update(struct mtp_adreno_bus *bus, struct mtp_adreno_meter *meter, struct mtp_row *row,
                          struct mtp_error *err)
{
    enum mtp_adreno_verdict verdict = mtp_adreno_meter_advance(meter, 0, bus->count);
    note_verdict(verdict, row);
    if (verdict == MTP_RISE_ABSURD)
        return mtp_fail(err, MTP_E_IO, "the KGSL driver gave an impossible count of bus beats");
    for (size_t i = 0; i < bus->count; i++) {
        bus->beats[bus->directions[i]] += meter->tallies[i].rise;
        if (feeds_row(bus, i))
            mtp_add_bytes(row->totals.bytes, bus->directions[i], meter->tallies[i].rise * bus->beat_bytes);
    }
    if (bus->split && bus->directions[0] == MTP_TOTAL)
        check_split(bus, row);
    return 0;
}
