#include "sources/history.h"

#include <string.h>

static void thin_older_half(struct mtp_history *history)
{
    size_t kept = 0;
    for (size_t i = 0; i < history->count; i++)
        if (i % 2 == 0 || i >= history->count / 2)
            history->points[kept++] = history->points[i];
    history->count = kept;
}

void mtp_history_add(struct mtp_history *history, uint64_t time_ns, const uint64_t bytes[MTP_DIRECTIONS])
{
    if (history->count == 0 || time_ns > mtp_history_end(history)) {
        if (history->count == MTP_COUNT(history->points))
            thin_older_half(history);
        history->points[history->count++].time_ns = time_ns;
    }
    struct mtp_point *last = &history->points[history->count - 1];
    memcpy(last->bytes, bytes, sizeof last->bytes);
}

uint64_t mtp_history_end(const struct mtp_history *history)
{
    return history->count ? history->points[history->count - 1].time_ns : 0;
}

const struct mtp_point *mtp_history_after(const struct mtp_history *history, uint64_t time_ns)
{
    size_t low = 0;
    size_t high = history->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (history->points[middle].time_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low < history->count ? &history->points[low] : NULL;
}

uint64_t mtp_history_floor(const struct mtp_history *history, uint64_t time_ns)
{
    const struct mtp_point *after = mtp_history_after(history, time_ns);
    if (!after)
        return mtp_history_end(history);
    return after == history->points ? 0 : after[-1].time_ns;
}

void mtp_history_at(const struct mtp_history *history, uint64_t time_ns, uint64_t bytes[MTP_DIRECTIONS])
{
    const struct mtp_point *after = mtp_history_after(history, time_ns);
    if (history->count == 0 || after == history->points) {
        memset(bytes, 0, MTP_DIRECTIONS * sizeof *bytes);
        return;
    }
    const struct mtp_point *before = after ? after - 1 : &history->points[history->count - 1];
    memcpy(bytes, before->bytes, sizeof before->bytes);
    if (!after)
        return;
    uint64_t rises[MTP_DIRECTIONS];
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        rises[direction] = mtp_rise(before->bytes[direction], after->bytes[direction]);
    mtp_scale_bytes(rises, time_ns - before->time_ns, after->time_ns - before->time_ns);
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        bytes[direction] += rises[direction];
}
