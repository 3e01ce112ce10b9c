#include "result/ceiling_share.h"

#include "os/clock.h"
#include "os/size.h"
#include "output/terminal.h"

#include <math.h>
#include <string.h>

/* Shares of the ceiling, or of one core's. */
#define NEAR 0.8
#define BEYOND 1.05
#define FAR 0.25
#define FAR_FROM_ONE_CORE 0.5

const char *ceiling_verdict_name(enum ceiling_verdict verdict)
{
    static const char *const names[] = {
        [AT_LIMIT] = "at_limit",
        [AT_ONE_CORE_LIMIT] = "at_one_core_limit",
        [NOT_LIMITED] = "not_limited",
        [ABOVE_CEILING] = "above",
    };
    return names[verdict];
}

/* A rate, and what is sure of the true one. */
struct evidence {
    double rate;
    bool at_least;    /* the true rate is no lower */
    double most_rate; /* nor higher than this, which may be infinite */
    bool on_cpu;
};

static struct ceiling_share judge(const struct mtp_ceiling *ceiling, const struct evidence *evidence)
{
    double all_cores = (double)ceiling->bytes_per_s;
    double one_core = (double)ceiling->one_core_bytes_per_s;
    double rate = evidence->rate;
    struct ceiling_share found = {rate, ceiling->bytes_per_s ? rate / all_cores : NAN};
    if (isnan(found.share) || ceiling->disturbed)
        return found;
    if (found.share > BEYOND)
        found.verdict = ABOVE_CEILING;
    else if (evidence->at_least && found.share >= NEAR)
        found.verdict = AT_LIMIT;
    else if (evidence->at_least && evidence->on_cpu && rate >= NEAR * one_core && rate <= BEYOND * one_core)
        found.verdict = AT_ONE_CORE_LIMIT;
    else if (evidence->most_rate < MTP_MIN(FAR * all_cores, FAR_FROM_ONE_CORE * one_core))
        found.verdict = NOT_LIMITED;
    return found;
}

static double rate_of(uint64_t bytes, uint64_t duration_ns)
{
    return duration_ns ? (double)bytes * (double)MTP_SECOND / (double)duration_ns : NAN;
}

/* Writes that may be clean evictions would double the rate of a loop that only reads. */
static enum mtp_direction direction_for_rate(const struct figure *figure)
{
    bool writes_are_sure = !(figure->doubts[MTP_WRITE] & (MTP_DOUBT_HIGH | MTP_DOUBT_UNKNOWN));
    return writes_are_sure || !mtp_is_known(figure->doubts[MTP_READ]) ? MTP_TOTAL : MTP_READ;
}

/* Whether most of what the cores read never left their cluster. */
static bool came_from_cache(const struct result *result, const struct region_result *region, size_t row)
{
    const struct figure *beyond = result_figure(result, region->summary.name, "cpu-exit");
    return !strcmp(result->sources[row].point, "core_bus") && beyond &&
           mtp_is_known(beyond->doubts[MTP_READ]) &&
           beyond->bytes[MTP_READ] < region->sources[row].figure.bytes[MTP_READ] / 2;
}

/* The engines share one memory, so it is idle only if all of them together leave it so. */
static double most_rate_of(const struct result *result, const struct region_result *region, size_t row)
{
    const struct figure *own = &region->sources[row].figure;
    uint64_t bytes = own->bytes[MTP_TOTAL];
    bool lacks_writes = mtp_is_known(own->doubts[MTP_READ]) && !mtp_is_known(own->doubts[MTP_WRITE]);
    if (lacks_writes || (own->doubts[MTP_TOTAL] & ~MTP_DOUBT_HIGH))
        return INFINITY;
    const char *engine = result->sources[row].engine;
    for (size_t i = 0; i < result->source_count; i++) {
        const struct figure *other = &region->sources[i].figure;
        if (!strcmp(result->sources[i].engine, engine))
            continue;
        if (strcmp(engine, "system") != 0 && (other->doubts[MTP_TOTAL] & (MTP_DOUBT_LOW | MTP_DOUBT_UNKNOWN)))
            return INFINITY;
        if (mtp_is_known(other->doubts[MTP_TOTAL]))
            bytes += other->bytes[MTP_TOTAL];
    }
    return rate_of(bytes, own->duration_ns);
}

struct ceiling_share measured_share(const struct result *result, const struct region_result *region,
                                    size_t row)
{
    const struct figure *figure = &region->sources[row].figure;
    enum mtp_direction direction = direction_for_rate(figure);
    unsigned doubts = figure->doubts[direction];
    struct evidence evidence = {
        .rate = mtp_has_rate(doubts) ? rate_of(figure->bytes[direction], figure->duration_ns) : NAN,
        .at_least = !(doubts & ~(unsigned)MTP_DOUBT_LOW) && !came_from_cache(result, region, row),
        .most_rate = most_rate_of(result, region, row),
        .on_cpu = !strcmp(result->sources[row].engine, "cpu"),
    };
    return judge(&result->ceiling, &evidence);
}

struct ceiling_share implied_share(const struct result *result, const struct expectation *expectation)
{
    const struct region_result *region = result_region(result, expectation->region);
    uint64_t instance_ns = expectation->region[0] ? 0 : result->duration_ns;
    uint64_t spacing_ns = instance_ns; /* less than an instance's time where they overlap */
    if (region && region->summary.count) {
        instance_ns = region->summary.time_ns[MTP_MEAN].value;
        spacing_ns = region->summary.duration_ns / region->summary.count;
    }
    double rate = rate_of(expectation->bytes, result_is_modelled(result) ? 0 : instance_ns);
    return judge(&result->ceiling,
                 &(struct evidence){rate, true, rate_of(expectation->bytes, spacing_ns), true});
}

/* Text */

static void print_sentence(FILE *out, bool *first, const char *subject, const char *mark, const char *basis,
                           const struct mtp_ceiling *ceiling, const struct ceiling_share *found,
                           bool sees_all)
{
    static const char *const conclusions[] = {
        [NO_VERDICT] = "",
        [AT_LIMIT] = "; only fewer bytes will make it faster",
        [AT_ONE_CORE_LIMIT] =
            ", and about all that one core can; on one thread, only fewer bytes will make it faster",
        [NOT_LIMITED] = "; the memory's bandwidth is not what limits it",
        [ABOVE_CEILING] = "; over 100% is possible because some of these bytes come from a cache",
    };
    char share[192] = "; after 'memtraffic calibrate --save' it is compared with what this device streams";
    if (!isnan(found->share))
        snprintf(share, sizeof share, ", %.0f%% of what this device streams%s%s", 100 * found->share,
                 ceiling->disturbed ? ", but other work disturbed that measurement"
                                    : conclusions[found->verdict],
                 found->verdict == NOT_LIMITED && !sees_all ? ", unless an uncounted GPU or NPU does the work"
                                                            : "");
    if (*first)
        fputc('\n', out);
    *first = false;
    print_safely(out, "  %s: %s%s %s%s\n", subject, mark,
                 mtp_rate_label((uint64_t)MTP_MIN(found->bytes_per_s, 1e18), MTP_SECOND).text, basis, share);
}

/* The row with the highest rate, or -1 if none has one. cpu-exit sees a part of what cpu does, so it can be
 * higher only by error. */
static int fastest_row(const struct result *result, const struct region_result *region)
{
    int fastest = -1;
    double highest = -1;
    for (size_t row = 0; row < result->source_count; row++) {
        double rate = measured_share(result, region, row).bytes_per_s;
        if (rate > highest && (fastest < 0 || strcmp(result->sources[row].name, "cpu-exit") != 0)) {
            highest = rate;
            fastest = (int)row;
        }
    }
    return fastest;
}

static bool has_measured_rate(const struct result *result, const struct expectation *expectation)
{
    const struct region_result *region = result_region(result, expectation->region);
    return region ? fastest_row(result, region) >= 0 : result->source_count > 0;
}

void print_ceiling_shares(FILE *out, const struct report *report)
{
    const struct result *result = report->result;
    char basis[96];
    bool first = true;
    if (result_is_modelled(result) && result->ceiling.bytes_per_s && result->region_count)
        fputs(
            "\n  The model has no rate to compare with the ceiling; --source none with --expect gives one.\n",
            out);
    for (size_t i = 0; result->ceiling.bytes_per_s && i < result->region_count; i++) {
        const struct region_result *region = &result->regions[i];
        int row = fastest_row(result, region);
        if (row < 0)
            continue;
        struct ceiling_share found = measured_share(result, region, (size_t)row);
        const struct figure *figure = &region->sources[row].figure;
        enum mtp_direction direction = direction_for_rate(figure);
        snprintf(basis, sizeof basis, "(%s%s)", result->sources[row].name,
                 direction == MTP_READ ? ", read" : "");
        print_sentence(out, &first, region->summary.name, mtp_quality_mark(figure->doubts[direction]), basis,
                       &result->ceiling, &found, !strcmp(result->sources[row].engine, "system"));
    }
    for (size_t i = 0; i < report->checks->expectation_count; i++) {
        const struct expectation *expectation = &report->checks->expectations[i];
        struct ceiling_share found = implied_share(result, expectation);
        if (isnan(found.bytes_per_s) || has_measured_rate(result, expectation))
            continue;
        snprintf(basis, sizeof basis, "if it moves the expected %s", mtp_size_label(expectation->bytes).text);
        print_sentence(out, &first, expectation->region[0] ? expectation->region : "the whole run", "", basis,
                       &result->ceiling, &found, true);
    }
}
