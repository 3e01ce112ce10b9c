#include "core/regions/overlap.h"

#include <stdlib.h>
#include <string.h>

/* The newest stretches stay apart, for instances whose begin is still on its way. */
enum {
    KEPT_APART = 32
};

static struct mtp_range *stretch_at(const struct mtp_overlap *overlap, size_t index)
{
    return overlap->stretches + index * (1 + overlap->columns);
}

static size_t size_of(const struct mtp_overlap *overlap, size_t stretches)
{
    return stretches * (1 + overlap->columns) * sizeof *overlap->stretches;
}

static void widen(struct mtp_range *range, const struct mtp_range *by, uint64_t covered)
{
    range->from = MTP_MIN(range->from, by->from);
    range->to = MTP_MAX(range->to, by->to);
    range->covered += covered;
}

static void pack(struct mtp_overlap *overlap, mtp_begins_within *begins_within, const void *user)
{
    size_t kept = 0;
    for (size_t i = 0; i < overlap->count; i++) {
        const struct mtp_range *stretch = stretch_at(overlap, i);
        struct mtp_range *previous = kept ? stretch_at(overlap, kept - 1) : NULL;
        if (previous && i + KEPT_APART < overlap->count && !begins_within(previous->from, stretch->to, user))
            for (size_t column = 0; column <= overlap->columns; column++)
                widen(&previous[column], &stretch[column], stretch[column].covered);
        else
            memmove(stretch_at(overlap, kept++), stretch, size_of(overlap, 1));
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
    struct mtp_range *grown = realloc(overlap->stretches, size_of(overlap, capacity));
    if (!grown)
        return false;
    overlap->stretches = grown;
    overlap->capacity = capacity;
    return true;
}

/* How much of what `old` covers lies outside `added`. Exact unless `added` ends among the gaps of `old`. */
static uint64_t covered_outside(const struct mtp_range *old, const struct mtp_range *added, uint64_t *guessed)
{
    uint64_t extent = mtp_rise(old->from, old->to);
    uint64_t inside = mtp_rise(MTP_MAX(old->from, added->from), MTP_MIN(old->to, added->to));
    if (inside == 0)
        return old->covered;
    uint64_t gaps = mtp_rise(old->covered, extent);
    *guessed += MTP_MIN(gaps, MTP_MIN(inside, extent - inside));
    return mtp_scale(extent - inside, old->covered, extent);
}

bool mtp_overlap_add(struct mtp_overlap *overlap, struct mtp_range *stretch, uint64_t *guessed,
                     mtp_begins_within *begins_within, const void *user)
{
    if (!make_room(overlap, begins_within, user))
        return false;
    size_t end = overlap->count;
    while (end > 0 && stretch_at(overlap, end - 1)->from > stretch->to)
        end--;
    size_t first = end;
    while (first > 0 && stretch_at(overlap, first - 1)->to > stretch->from)
        first--;

    for (size_t column = 0; column <= overlap->columns; column++) {
        const struct mtp_range added = stretch[column];
        uint64_t ignored = 0;
        stretch[column].covered = mtp_rise(added.from, added.to);
        for (size_t i = first; i < end; i++) {
            const struct mtp_range *old = &stretch_at(overlap, i)[column];
            widen(&stretch[column], old,
                  covered_outside(old, &added, column ? &guessed[column - 1] : &ignored));
        }
    }
    memmove(stretch_at(overlap, first + 1), stretch_at(overlap, end), size_of(overlap, overlap->count - end));
    memcpy(stretch_at(overlap, first), stretch, size_of(overlap, 1));
    overlap->count = overlap->count + 1 - (end - first);
    return true;
}

uint64_t mtp_overlap_total(const struct mtp_overlap *overlap, size_t column)
{
    uint64_t total = 0;
    for (size_t i = 0; i < overlap->count; i++)
        total += stretch_at(overlap, i)[1 + column].covered;
    return total;
}

void mtp_overlap_free(struct mtp_overlap *overlap)
{
    free(overlap->stretches);
}
