#include "cli/top/meters.h"

#include "os/clock.h"
#include "os/text.h"

#include <string.h>

static const struct amounts unknown = {.doubts = {MTP_DOUBT_UNKNOWN, MTP_DOUBT_UNKNOWN, MTP_DOUBT_UNKNOWN}};

/* A new one goes after the others of its row. NULL if there is no room. */
static struct meter *meter_for(struct meters *meters, size_t row, const char *cluster)
{
    struct meter *meter = meters->items;
    struct meter *end = meters->items + meters->count;
    for (; meter < end && meter->row <= row; meter++)
        if (meter->row == row && !strcmp(meter->cluster, cluster))
            return meter;
    if (meters->count == MAX_METERS)
        return NULL;
    memmove(meter + 1, meter, (size_t)(end - meter) * sizeof *meter);
    meters->count++;
    *meter = (struct meter){.row = row, .per_second = unknown, .moved = unknown, .peak = unknown};
    mtp_copy(meter->cluster, sizeof meter->cluster, cluster);
    return meter;
}

static void label_cluster(struct meter *meter, struct mtp_session *session)
{
    struct mtp_cpuset cpus = {0};
    struct mtp_part part;
    for (size_t i = 0; mtp_session_part(session, meter->row, i, MTP_WHOLE, &part); i++)
        if (!strcmp(part.label, meter->cluster))
            mtp_cpuset_add(&cpus, part.cpu);
    snprintf(meter->label, sizeof meter->label, " %.24s %s", mtp_cpuset_list(&cpus).text, meter->cluster);
}

/* A CPU has a part only once something has run there, so clusters turn up as the run goes on. */
static void add_clusters(struct meters *meters, struct mtp_session *session)
{
    for (size_t row = 0; row < mtp_session_source_count(session); row++) {
        /* To save lines, only a source's first row is split. */
        if (row > 0 && mtp_session_row_source(session, row) == mtp_session_row_source(session, row - 1))
            continue;
        struct mtp_part part;
        for (size_t i = 0; mtp_session_part(session, row, i, MTP_WHOLE, &part); i++)
            meter_for(meters, row, part.label);
    }
    for (struct meter *meter = meters->items; meter < meters->items + meters->count; meter++)
        if (meter->cluster[0])
            label_cluster(meter, session);
}

void meters_init(struct meters *meters, struct mtp_session *session)
{
    meters->count = 0;
    for (size_t row = 0; row < mtp_session_source_count(session); row++) {
        struct mtp_figure figure;
        mtp_session_figure(session, row, MTP_WHOLE, &figure);
        struct meter *meter = meter_for(meters, row, "");
        if (meter)
            snprintf(meter->label, sizeof meter->label, "%s %s", figure.name, figure.point);
    }
    meters_update_totals(meters, session);
}

bool meters_shows(const struct meters *meters, const struct meter *meter)
{
    size_t clusters = 0;
    for (size_t i = 0; i < meters->count; i++)
        clusters += meters->items[i].row == meter->row && meters->items[i].cluster[0];
    return !meter->cluster[0] || clusters > 1;
}

/* A CPU with no figure makes its cluster's a lower bound. */
static struct amounts cluster_amounts(const struct meter *meter, struct mtp_session *session,
                                      enum mtp_span span)
{
    struct amounts sum = {0};
    bool any_known[MTP_DIRECTIONS] = {0};
    struct mtp_part part;
    for (size_t i = 0; mtp_session_part(session, meter->row, i, span, &part); i++) {
        for (int direction = 0; direction < MTP_DIRECTIONS && !strcmp(part.label, meter->cluster);
             direction++) {
            bool known = mtp_is_known(part.doubts[direction]);
            any_known[direction] |= known;
            sum.bytes[direction] += known ? part.bytes[direction] : 0;
            sum.doubts[direction] |= known ? part.doubts[direction] : MTP_DOUBT_LOW;
        }
    }
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        if (!any_known[direction])
            sum.doubts[direction] = MTP_DOUBT_UNKNOWN;
    return sum;
}

static struct amounts amounts_of(const struct meter *meter, struct mtp_session *session, enum mtp_span span)
{
    if (meter->cluster[0])
        return cluster_amounts(meter, session, span);
    struct mtp_figure figure;
    struct amounts amounts;
    mtp_session_figure(session, meter->row, span, &figure);
    memcpy(amounts.bytes, figure.bytes, sizeof amounts.bytes);
    memcpy(amounts.doubts, figure.doubts, sizeof amounts.doubts);
    /* A late row's figure may be of another length of time than the interval. */
    if (figure.late && span == MTP_INTERVAL)
        mtp_scale_bytes(amounts.bytes, mtp_session_duration_ns(session, span), figure.duration_ns);
    return amounts;
}

void meters_update_totals(struct meters *meters, struct mtp_session *session)
{
    add_clusters(meters, session);
    for (size_t i = 0; i < meters->count; i++)
        meters->items[i].moved = amounts_of(&meters->items[i], session, MTP_WHOLE);
}

static void remember_rate(struct meter *meter)
{
    const struct amounts *now = &meter->per_second;
    bool has_total = mtp_is_known(now->doubts[MTP_TOTAL]);
    enum mtp_direction shown = has_total ? MTP_TOTAL : MTP_READ;
    memmove(meter->history + 1, meter->history, sizeof meter->history - sizeof meter->history[0]);
    meter->history[0].rate = now->bytes[shown];
    meter->history[0].known = mtp_is_known(now->doubts[shown]);
    meter->history_count = MTP_MIN(meter->history_count + 1, METER_HISTORY);
    if (has_total && (now->bytes[MTP_TOTAL] > meter->peak.bytes[MTP_TOTAL] ||
                      !mtp_is_known(meter->peak.doubts[MTP_TOTAL])))
        meter->peak = *now;
}

void meters_add_interval(struct meters *meters, struct mtp_session *session)
{
    uint64_t duration_ns = mtp_session_duration_ns(session, MTP_INTERVAL);
    meters_update_totals(meters, session);
    for (struct meter *meter = meters->items; meter < meters->items + meters->count; meter++) {
        meter->per_second = amounts_of(meter, session, MTP_INTERVAL);
        for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
            meter->per_second.bytes[direction] =
                mtp_scale(meter->per_second.bytes[direction], MTP_SECOND, duration_ns);
        remember_rate(meter);
    }
}
