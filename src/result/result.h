/* Everything that a run found, copied out of its session so that it outlives it. */
#ifndef MTP_RESULT_RESULT_H
#define MTP_RESULT_RESULT_H

#include "core/regions/table.h"
#include "core/session.h"
#include "cpu/ceiling.h"

/* What results and recordings are made from. */
struct measurement {
    const struct mtp_request *request;
    struct mtp_session *session;
    struct mtp_session *passed_over; /* the session in which nothing worked, if the model took its place */
    struct mtp_session *context;     /* events that go beside the bytes of the whole run, or NULL */
    struct mtp_region_table regions;
    struct mtp_ceiling ceiling;
    pid_t command_pid; /* 0 with no command */
    int exit_status;   /* the command's, or -1 */
    struct mtp_figure_note *warnings;
    size_t warning_count;
    bool out_of_memory;
};

/* A code is given once: the first text stays. */
MTP_PRINTF(3)
void measurement_warn(struct measurement *measurement, enum mtp_note_code code, const char *format, ...);
/* Warns of the markers that have been lost so far. */
void measurement_check_markers(struct measurement *measurement);

struct figure {
    uint64_t duration_ns;
    uint64_t bytes[MTP_DIRECTIONS];
    uint8_t doubts[MTP_DIRECTIONS];
    struct mtp_figure_note *notes;
    size_t note_count;
};

struct source_result {
    const char *name, *engine, *point, *scope, *mode;
    char method[512];
    struct figure figure;
    struct mtp_part *parts;
    size_t part_count;
    struct mtp_fact *facts;
    size_t fact_count;
    struct figure idle; /* its duration is 0 unless it was measured */
};

struct region_result {
    struct mtp_region_summary summary; /* the name is the result's own copy */
    struct region_source {
        struct figure figure;
        struct mtp_per_instance per_instance;
    } * sources; /* one for each of the result's */
    struct mtp_count *events;
    size_t event_count;
};

struct result {
    char *const *command; /* or NULL */
    int exit_status;      /* or -1 */
    bool is_interval;
    uint64_t time_ns; /* since the start */
    uint64_t duration_ns;
    struct mtp_ceiling ceiling;
    struct source_result *sources;
    size_t source_count;
    struct mtp_absent_source *absent;
    size_t absent_count;
    struct region_result *regions;
    size_t region_count;
    struct mtp_count *events;
    size_t event_count;
    struct mtp_figure_note *warnings;
    size_t warning_count;
    bool out_of_memory; /* so something is missing, and it must not be shown */
};

/* What the writers show: one result, and with --repeat the runs that it is the median of. */
struct report {
    const struct result *result;
    const struct result *runs; /* first those that enter the figures, then one that was stopped */
    size_t run_count, stopped_count;
    const struct checks *checks; /* or NULL */
    bool verbose;
};

/* These three start from a zeroed result. */
void result_of_interval(struct result *result, const struct measurement *measurement, enum mtp_span span);
void result_of_run(struct result *result, const struct measurement *measurement);
/* A copy of `median` that has the doubts, notes and warnings of all the runs. */
void result_of_runs(struct result *result, const struct result *median, const struct result *runs,
                    size_t count);
MTP_PRINTF(3) void result_warn(struct result *result, enum mtp_note_code code, const char *format, ...);
void result_free(struct result *result);

const struct region_result *result_region(const struct result *result, const char *name);
/* By its name, or else the first of that engine. -1 if there is none. */
int result_row(const struct result *result, const char *word);
/* The figure of a source, in a region unless that is NULL. NULL if the result has none. */
const struct figure *result_figure(const struct result *result, const char *region, const char *source);
/* Its times are then Valgrind's, not the program's. */
bool result_is_modelled(const struct result *result);
/* The doubts that its warnings and a failed command put on every figure, for a gate. */
unsigned result_doubts(const struct result *result);
bool has_note(const struct mtp_figure_note *notes, size_t count, enum mtp_note_code code);
struct figure part_figure(const struct mtp_part *part, uint64_t duration_ns);

extern const char *const direction_names[MTP_DIRECTIONS];
extern const char *const statistic_names[MTP_STATISTICS];
/* By the number of its bit. */
extern const char *const doubt_names[5];

#endif
