/* A list of totals with one row and no session behind it, for tests of a region's arithmetic. */
#ifndef MTP_TESTS_ONE_ROW_H
#define MTP_TESTS_ONE_ROW_H

#include "core/regions/stats.h"

union one_row_marker {
    struct mtp_marker marker;
    uint64_t words[MTP_MARKER_WORDS + MTP_ROW_TOTALS];
};

static inline const struct mtp_total_list *one_row(void)
{
    static struct mtp_incident_log incidents;
    static struct mtp_shared_source shared = {.incidents = &incidents};
    static struct mtp_total totals[MTP_ROW_TOTALS];
    static const struct mtp_total_list list = {totals, MTP_ROW_TOTALS, .row_count = 1};
    for (size_t i = 0; i < MTP_ROW_TOTALS; i++)
        totals[i] = (struct mtp_total){i < MTP_DIRECTIONS ? MTP_UNIT_BYTES : MTP_UNIT_NANOSECONDS,
                                       MTP_BY_ASKING, &shared, shared.source.rows[0].totals.bytes};
    return &list;
}

static inline bool end_instance(struct mtp_region_stats *stats, const struct mtp_marker *marker)
{
    uint64_t rises[MTP_ROW_TOTALS];
    struct mtp_note_set incidents;
    return mtp_region_stats_end(stats, marker,
                                &(struct mtp_instance){.rises = rises, .incidents = &incidents});
}

static inline void figure_of(struct mtp_region_stats *stats, struct mtp_region_figure *result)
{
    static const struct mtp_figure whole;
    mtp_region_stats_figure(stats, 0, &whole, result);
}

#endif
