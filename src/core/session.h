/* The session as the program sees it. The public API in api.c is a thin layer over this. */
#ifndef MTP_CORE_SESSION_H
#define MTP_CORE_SESSION_H

#include "core/figure.h"
#include "core/incidents.h"
#include "sources/history.h"

struct mtp_session_config {
    struct mtp_request request; /* with all the events; `traffic` is set for each source */
    const char *sources;        /* as for --source, or NULL */
    bool require;
    bool allow_empty; /* open even if no source works, to show why or to sample on a clock */
};

struct mtp_absent_source {
    const char *name;
    const struct mtp_source_ops *ops;
    bool named; /* by its own name or its engine's */
    struct mtp_error why;
};

/* False for hardware that nobody asked for and this device simply lacks. */
bool mtp_absence_matters(const struct mtp_absent_source *absent);

/* Close it with mtp_session_close. mtp_session_start and _stop are the public ones. */
int mtp_session_create(const struct mtp_session_config *config, struct mtp_session **session,
                       struct mtp_error *err);
/* While it runs: reads every source, so that the figures below reach up to now. Returns that time. */
uint64_t mtp_session_sample(struct mtp_session *session);
/* The same for less, but only the bytes of mtp_session_latest are sure to move. Doubts wait for a sample. */
uint64_t mtp_session_sample_fast(struct mtp_session *session);
/* Makes the latest sample the start of MTP_INTERVAL figures. */
void mtp_session_next_interval(struct mtp_session *session);

/* Every word of `sources` must have a row and, with `need_figures`, each row a figure. */
int mtp_session_check_required(struct mtp_session *session, bool need_figures, struct mtp_error *err);
/* Fails with the most telling reason why `word`, or with NULL anything, is missing. */
int mtp_session_explain_absence(const struct mtp_session *session, const char *word, struct mtp_error *err);

/* The bare steps behind the public start, stop and close, without regions or a timeline. */
int mtp_session_begin(struct mtp_session *session, struct mtp_error *err);
void mtp_session_end(struct mtp_session *session);
void mtp_session_destroy(struct mtp_session *session);
/* For a request that is `tended`. It returns the time by which to call it again, or UINT64_MAX. */
uint64_t mtp_session_tend(struct mtp_session *session, uint64_t now_ns);

/* A standing note on every row and event, for what only the caller can know. The text is a literal. */
void mtp_session_add_note(struct mtp_session *session, enum mtp_note_code code, const char *text);

/* What marked programs in other processes need, to read the session's totals. */
const struct mtp_link_totals *mtp_session_link_totals(const struct mtp_session *session);
size_t mtp_session_row_count(const struct mtp_session *session);
/* These read no source. Those that return bool give false past the last index. */
uint64_t mtp_session_start_ns(const struct mtp_session *session);
uint64_t mtp_session_duration_ns(struct mtp_session *session, enum mtp_span span);
void mtp_session_figure(struct mtp_session *session, size_t row, enum mtp_span span,
                        struct mtp_figure *figure);
/* The whole run's, with no lock and no copy: only for the one thread that samples, and until it does again.
 */
const struct mtp_figure *mtp_session_latest(const struct mtp_session *session, size_t row);
/* The part, with the bytes and doubts of the span. */
bool mtp_session_part(struct mtp_session *session, size_t row, size_t index, enum mtp_span span,
                      struct mtp_part *part);
bool mtp_session_count(struct mtp_session *session, size_t index, enum mtp_span span,
                       struct mtp_count *count);
/* The row's incident log: the first span of any note that ends after `after_ns`, from `*cursor` on, which
 * starts as 0. */
bool mtp_session_incident(struct mtp_session *session, size_t row, uint64_t after_ns, size_t *cursor,
                          struct mtp_incident *incident);
/* For a row whose figure is `late`: its next point in time, as totals since the start. */
bool mtp_session_late_point(struct mtp_session *session, size_t row, uint64_t after_ns,
                            struct mtp_point *point);

/* The open source behind a row, or the Nth open source: for what `open` fixed, such as facts and the command.
 */
const struct mtp_source *mtp_session_row_source(const struct mtp_session *session, size_t row);
const struct mtp_source *mtp_session_source(const struct mtp_session *session, size_t index);
/* NULL past the last. */
const struct mtp_absent_source *mtp_session_absent(const struct mtp_session *session, size_t index);

#endif
