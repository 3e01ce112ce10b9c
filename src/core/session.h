/* The session as the program sees it. The public API in api.c is a thin layer over this. */
#ifndef MTP_CORE_SESSION_H
#define MTP_CORE_SESSION_H

#include "core/figure.h"

#define MTP_MAX_ROWS 8
#define MTP_MAX_SOURCES 8

struct mtp_session_config {
    struct mtp_request request; /* with all the events; `traffic` is set for each source */
    const char *sources;        /* as for --source, or NULL */
    bool require;
    bool allow_empty; /* open even if no source works, to show why or to sample on a clock */
};

struct mtp_absent_source {
    const char *name;
    bool named; /* by its own name or its engine's */
    struct mtp_error why;
};

/* Checks the words of --source. `runs_command` tells whether they choose a MTP_SOURCE_RUNS_COMMAND source. */
int mtp_check_sources(const char *sources, bool *runs_command, struct mtp_error *err);

/* Close it with mtp_session_close. mtp_session_start, _stop and _source_count are the public ones. */
int mtp_session_create(const struct mtp_session_config *config, struct mtp_session **session,
                       struct mtp_error *err);
/* While it runs: reads every source, so that the figures below reach up to now. Returns that time. */
uint64_t mtp_session_sample(struct mtp_session *session);
/* Makes the latest sample the start of MTP_LAP figures. */
void mtp_session_lap(struct mtp_session *session);

enum mtp_span {
    MTP_WHOLE, /* from the start to the latest sample or the stop */
    MTP_LAP,   /* from the last mtp_session_lap */
};

/* These read no source. Those that return bool give false past the last index. */
uint64_t mtp_session_start_ns(const struct mtp_session *session);
uint64_t mtp_session_duration_ns(struct mtp_session *session, enum mtp_span span);
void mtp_session_figure(struct mtp_session *session, size_t row, enum mtp_span span,
                        struct mtp_figure *figure);
/* The part, with the bytes and doubts of the span. */
bool mtp_session_part(struct mtp_session *session, size_t row, size_t index, enum mtp_span span,
                      struct mtp_part *part);
bool mtp_session_count(struct mtp_session *session, size_t index, enum mtp_span span,
                       struct mtp_count *count);

/* The open source behind a row, or the Nth open source: for what `open` fixed, such as facts and the command.
 */
const struct mtp_source *mtp_session_row_source(const struct mtp_session *session, size_t row);
const struct mtp_source *mtp_session_source(const struct mtp_session *session, size_t index);
/* NULL past the last. */
const struct mtp_absent_source *mtp_session_absent(const struct mtp_session *session, size_t index);

#endif
