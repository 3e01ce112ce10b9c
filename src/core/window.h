/* One session's view of one source: its readings at the start, at the start of the interval and now. */
#ifndef MTP_CORE_WINDOW_H
#define MTP_CORE_WINDOW_H

#include "core/figure.h"
#include "core/shared_source.h"
#include "sources/history.h"

struct mtp_snapshot {
    uint64_t time_ns;
    bool stale; /* the read failed, so these are the totals of some earlier time */
    struct mtp_totals totals[MTP_MAX_SOURCE_ROWS];
    struct mtp_part *parts;
    size_t part_count;
    struct mtp_counter *counters;
};

struct mtp_window {
    struct mtp_shared_source *shared;
    struct mtp_snapshot first, interval, last;
    bool has_interval, ended;
    bool start_known[MTP_MAX_SOURCE_ROWS]; /* for late rows: data has arrived from after the start */
    struct mtp_error failure;              /* of the latest read that failed */
    /* Made with `last`, because a shared source's notes go on changing after this window has ended. */
    struct mtp_figure figures[];
};

/* Takes over the source, also when it returns NULL for want of memory. Until the first begin, the figures are
 * unavailable. */
struct mtp_window *mtp_window_create(struct mtp_shared_source *shared);
void mtp_window_free(struct mtp_window *window);

/* Reads the baseline; then mtp_window_set_start says what moment it stands for. */
void mtp_window_begin(struct mtp_window *window);
void mtp_window_set_start(struct mtp_window *window, uint64_t time_ns);
/* `ending` waits for a late source's last batch. */
void mtp_window_update(struct mtp_window *window, uint64_t time_ns, bool ending);
/* Moves only the bytes and the length of the whole figures. False if mtp_window_update is needed instead. */
bool mtp_window_read_fast(struct mtp_window *window, uint64_t time_ns);
void mtp_window_next_interval(struct mtp_window *window);

void mtp_window_figure(struct mtp_window *window, size_t row, enum mtp_span span, struct mtp_figure *figure);
bool mtp_window_part(const struct mtp_window *window, size_t index, enum mtp_span span,
                     struct mtp_part *part);
void mtp_window_count(struct mtp_window *window, size_t index, enum mtp_span span, struct mtp_count *count);
/* Completes a count whose counter holds the rises over some span. `rises` has each counter's count. */
void mtp_window_judge_count(struct mtp_window *window, size_t index, const uint64_t *rises,
                            uint64_t duration_ns, struct mtp_count *count);
/* A late row's first point after `after_ns` that lies in the window, as totals since the start. */
bool mtp_window_late_point(struct mtp_window *window, size_t row, uint64_t after_ns, struct mtp_point *point);

#endif
