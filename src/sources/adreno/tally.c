#include "sources/adreno/tally.h"

#define WORD (UINT64_C(1) << 32)
#define MAX_BUS_VALUE (UINT64_C(1) << 52) /* 144 PB with no sleep */

enum {
    MAX_BEATS_A_NS = 4,     /* on one port: 128 GB/s */
    MAX_COUNTS_A_NS = 8192, /* shader counters add up all lanes */
};

bool mtp_adreno_may_be_torn(const struct mtp_adreno_tally *tally, uint64_t value)
{
    return !tally->primed || value < tally->last || value / WORD != tally->last / WORD;
}

static uint64_t most_counts(const struct mtp_kgsl_reading *reading, uint64_t elapsed_ns)
{
    return mtp_scale(elapsed_ns, reading->group == MTP_KGSL_GROUP_BUS ? MAX_BEATS_A_NS : MAX_COUNTS_A_NS, 1);
}

/* The driver does not say how wide the counters are: this is the least that holds the value. */
static unsigned width_of(uint64_t value)
{
    unsigned width = 32;
    while (width < 63 && value >> width)
        width++;
    return width;
}

static uint64_t rise_through_wrap(uint64_t last, uint64_t value)
{
    return (UINT64_C(1) << width_of(last)) - last + value;
}

/* A fall is a wrap only if the driver vouches that there was no reset, and it began near a limit. */
static bool were_cleared(const struct mtp_adreno_tally *tallies, const struct mtp_kgsl_reading *readings,
                         size_t count, enum mtp_adreno_power power)
{
    for (size_t i = 0; i < count; i++) {
        /* Some drivers carry the other groups across a sleep. */
        if (power == MTP_POWER_CYCLED && readings[i].group == MTP_KGSL_GROUP_BUS)
            return true;
        if (readings[i].value < tallies[i].last &&
            (power != MTP_POWER_STAYED_ON ||
             rise_through_wrap(tallies[i].last, readings[i].value) >= WORD / 2))
            return true;
    }
    return false;
}

static void take_value(struct mtp_adreno_tally *tally, uint64_t value, bool cleared)
{
    if (cleared) {
        tally->rise = value;
    } else if (value >= tally->last) {
        tally->rise = value - tally->last;
    } else {
        tally->rise = rise_through_wrap(tally->last, value);
        tally->width = width_of(tally->last);
    }
    tally->last = value;
}

enum mtp_adreno_verdict mtp_adreno_advance(struct mtp_adreno_tally *tallies,
                                           const struct mtp_kgsl_reading *readings, size_t count,
                                           enum mtp_adreno_power power, uint64_t elapsed_ns)
{
    bool primed = count > 0 && tallies[0].primed;
    bool cleared = were_cleared(tallies, readings, count, power);
    bool absurd = false;
    bool may_hide_wrap = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t most = most_counts(&readings[i], elapsed_ns);
        take_value(&tallies[i], readings[i].value, cleared || !primed);
        absurd |= readings[i].group == MTP_KGSL_GROUP_BUS && readings[i].value > MAX_BUS_VALUE;
        absurd |= primed && mtp_rise(most, tallies[i].rise) > WORD / 2;
        may_hide_wrap |= tallies[i].width && most >> tallies[i].width;
    }
    for (size_t i = 0; i < count; i++) {
        tallies[i].primed = !absurd;
        if (absurd || !primed)
            tallies[i].rise = 0;
    }
    if (absurd)
        return MTP_RISE_ABSURD;
    if (cleared || !primed || power == MTP_POWER_CYCLED)
        return MTP_RISE_AFTER_RESET;
    if (power == MTP_POWER_MAY_HAVE_SLEPT)
        return MTP_RISE_MAY_HIDE_RESET;
    return may_hide_wrap ? MTP_RISE_MAY_HIDE_WRAP : MTP_RISE_EXACT;
}
