#include "core/regions/overlap.h"

#include <stdlib.h>
#include <string.h>

/* The newest ranges stay apart, for instances whose begin is still on its way. */
enum {
    KEPT_APART = 32
};

static void widen(struct mtp_range *range, const struct mtp_range *by, uint64_t covered)
{
    range->from = MTP_MIN(range->from, by->from);
    range->to = MTP_MAX(range->to, by->to);
    range->covered += covered;
}

static void pack(struct mtp_overlap *overlap, mtp_begins_within *begins_within, const void *user)
{
    struct mtp_range *ranges = overlap->ranges;
    size_t kept = 0;
    for (size_t i = 0; i < overlap->count; i++) {
        if (kept && i + KEPT_APART < overlap->count &&
            !begins_within(ranges[kept - 1].from, ranges[i].to, user))
            widen(&ranges[kept - 1], &ranges[i], ranges[i].covered);
        else
            ranges[kept++] = ranges[i];
    }
    overlap->count = kept;
}

static bool make_room(struct mtp_overlap *overlap, mtp_begins_within *begins_within, const void *user)
{
    if (overlap->count < overlap->capacity)
        return true;
    pack(overlap, begins_within, user);
    if (2 * overlap->count < overlap->capacity)
        return true;
    size_t capacity = 2 * overlap->capacity + 1;
    struct mtp_range *grown = realloc(overlap->ranges, capacity * sizeof *grown);
    if (!grown)
        return false;
    overlap->ranges = grown;
    overlap->capacity = capacity;
    return true;
}

/* Exact unless the range ends among the gaps of `old`. */
static uint64_t covered_outside(const struct mtp_range *old, uint64_t from, uint64_t to, uint64_t *guessed)
{
    uint64_t extent = old->to - old->from;
    uint64_t inside = MTP_MIN(old->to, to) - MTP_MAX(old->from, from);
    *guessed += MTP_MIN(mtp_rise(old->covered, extent), MTP_MIN(inside, extent - inside));
    return mtp_scale(extent - inside, old->covered, extent);
}

bool mtp_overlap_add(struct mtp_overlap *overlap, uint64_t from, uint64_t to,
                     mtp_begins_within *begins_within, const void *user)
{
    if (to <= from)
        return true;
    if (!make_room(overlap, begins_within, user))
        return false;
    struct mtp_range *ranges = overlap->ranges;
    size_t end = overlap->count;
    while (end > 0 && ranges[end - 1].from >= to)
        end--;
    struct mtp_range joined = {from, to, to - from};
    size_t first = end;
    for (; first > 0 && ranges[first - 1].to > from; first--) {
        const struct mtp_range *old = &ranges[first - 1];
        widen(&joined, old, covered_outside(old, from, to, &overlap->guessed));
        overlap->covered -= old->covered;
    }
    memmove(ranges + first + 1, ranges + end, (overlap->count - end) * sizeof *ranges);
    ranges[first] = joined;
    overlap->covered += joined.covered;
    overlap->count = overlap->count + 1 - (end - first);
    return true;
}

void mtp_overlap_free(struct mtp_overlap *overlap)
{
    free(overlap->ranges);
}
