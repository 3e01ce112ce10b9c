#include "result/unattributed.h"

#include "os/text.h"

#include <string.h>

static const char *const engines[] = {"cpu", "gpu", "npu"};

/* An engine's bus also carries what a later cache absorbs, so the rest is at least the difference. */
static unsigned doubt_of_rest(unsigned controller, unsigned engines_doubts)
{
    unsigned doubts =
        MTP_DOUBT_LOW | ((controller | engines_doubts) & (MTP_DOUBT_ESTIMATED | MTP_DOUBT_UNKNOWN));
    return doubts |
           ((controller & MTP_DOUBT_HIGH) || (engines_doubts & MTP_DOUBT_LOW) ? MTP_DOUBT_ESTIMATED : 0);
}

/* The row nearest to DRAM that every engine's traffic passes. A bandwidth monitor before the cache sees only
 * the CPUs. */
static int find_controller(const struct result *result)
{
    static const char *const points[] = {"dram", "memory_bus", "system_cache"};
    for (size_t i = 0; i < MTP_COUNT(points); i++) {
        for (size_t row = 0; row < result->source_count; row++) {
            const struct source_result *source = &result->sources[row];
            if (!strcmp(source->engine, "system") && !strcmp(source->point, points[i]) &&
                (i == 0 || strcmp(source->name, "bwmon") != 0))
                return (int)row;
        }
    }
    return -1;
}

bool find_unattributed(const struct result *result, struct unattributed *rest)
{
    int dram = find_controller(result);
    if (dram < 0)
        return false;
    const struct figure *controller = &result->sources[dram].figure;
    *rest = (struct unattributed){.figure.duration_ns = controller->duration_ns,
                                  .point = result->sources[dram].point};
    mtp_copy(rest->method, sizeof rest->method, result->sources[dram].name);
    struct figure explained = {0};
    bool any = false;
    for (size_t i = 0; i < MTP_COUNT(engines); i++) {
        int row = result_row(result, engines[i]);
        if (row < 0 || !mtp_is_known(result->sources[row].figure.doubts[MTP_TOTAL]))
            continue;
        any = true;
        mtp_append(rest->method, sizeof rest->method, " less %s", result->sources[row].name);
        for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
            explained.bytes[direction] += result->sources[row].figure.bytes[direction];
            explained.doubts[direction] |= result->sources[row].figure.doubts[direction];
        }
    }
    mtp_append(rest->method, sizeof rest->method, ": other devices, and processes that were not measured");

    struct figure *figure = &rest->figure;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        figure->bytes[direction] = mtp_rise(explained.bytes[direction], controller->bytes[direction]);
        figure->doubts[direction] =
            (uint8_t)doubt_of_rest(controller->doubts[direction], explained.doubts[direction]);
    }
    if (mtp_is_known(figure->doubts[MTP_READ] | figure->doubts[MTP_WRITE]))
        figure->bytes[MTP_TOTAL] = figure->bytes[MTP_READ] + figure->bytes[MTP_WRITE];
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        if (figure->bytes[direction] == 0 && explained.bytes[direction] > controller->bytes[direction])
            figure->doubts[direction] |= MTP_DOUBT_UNKNOWN;
    return any;
}
