#include "result/spread.h"

static size_t median_index(const uint64_t *values, size_t count, bool upper)
{
    for (size_t i = 0; i < count; i++) {
        size_t rank = 0;
        for (size_t j = 0; j < count; j++)
            rank += values[j] < values[i] || (values[j] == values[i] && j < i);
        if (rank == (count - !upper) / 2)
            return i;
    }
    return 0;
}

uint64_t median_of(const uint64_t *values, size_t count, bool upper)
{
    return count ? values[median_index(values, count, upper)] : 0;
}

void spread_of(const struct report *report, const char *region, const char *source,
               enum mtp_direction direction, struct spread *spread)
{
    *spread = (struct spread){.min = UINT64_MAX};
    for (size_t i = 0; i < report->run_count; i++) {
        const struct figure *figure = result_figure(&report->runs[i], region, source);
        if (!figure || !mtp_is_known(figure->doubts[direction]))
            return;
        spread->values[i] = figure->bytes[direction];
        spread->min = MTP_MIN(spread->min, spread->values[i]);
        spread->max = MTP_MAX(spread->max, spread->values[i]);
    }
    spread->known = true;
    spread->median = median_of(spread->values, report->run_count, false);
}

struct result *median_run(struct result *runs, size_t count)
{
    uint64_t keys[MAX_RUNS];
    for (size_t i = 0; i < count; i++)
        keys[i] = runs[i].source_count  ? runs[i].sources[0].figure.bytes[MTP_TOTAL]
                  : runs[i].event_count ? runs[i].events[0].counter.count
                                        : runs[i].duration_ns;
    return &runs[median_index(keys, count, false)];
}
