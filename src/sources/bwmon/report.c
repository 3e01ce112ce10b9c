#include "sources/bwmon/report.h"

#include "os/clock.h"
#include "os/text.h"
#include "os/tracefs.h"

#include <string.h>

#define NAME_KEY "dev: "
#define RATE_KEY ", mbps = "

enum {
    MIB = 1 << 20, /* the driver's "mbps" */
    MAX_MIB_A_SECOND = 1000000,
};

static enum mtp_bwmon_place place_of(const char *name)
{
    if (strstr(name, "npu"))
        return MTP_BWMON_ELSEWHERE;
    if (strstr(name, "ddr"))
        return MTP_BWMON_DDR;
    return strstr(name, "llcc") ? MTP_BWMON_LLCC : MTP_BWMON_ELSEWHERE;
}

bool mtp_bwmon_parse(const char *fields, struct mtp_bwmon_report *report)
{
    if (!mtp_starts_with(fields, NAME_KEY))
        return false;
    /* The name has commas of its own. */
    const char *name = fields + strlen(NAME_KEY);
    const char *rest = strstr(name, RATE_KEY);
    uint64_t mib, us;
    if (!rest || !mtp_trace_field(rest, RATE_KEY, &mib) || !mtp_trace_field(rest, ", us = ", &us) ||
        mib > MAX_MIB_A_SECOND || us > UINT32_MAX)
        return false;
    mtp_copy(report->name, MTP_MIN(sizeof report->name, (size_t)(rest - name) + 1), name);
    report->place = place_of(report->name);
    report->bytes_per_second = mib * MIB;
    report->window_ns = us * MTP_MICROSECOND;
    return true;
}
