/* What a source is to the rest of the library. ARCHITECTURE.md says how to add one.
 *
 * A source counts from open to close, and `read` brings its running totals up to date in place. Sessions take
 * differences, so a source knows nothing of starts and stops. Its operations never run at the same time, but
 * may come from any thread. */
#ifndef MTP_SOURCES_SOURCE_H
#define MTP_SOURCES_SOURCE_H

#include "link/protocol.h"
#include "os/cpuset.h"
#include "os/error.h"
#include "os/target.h"
#include "sources/notes.h"
#include "sources/panel.h"

#include <sys/types.h>

/* What is asked for. It lasts only as long as the call to `open`. */

#define MTP_MAX_EVENTS 512

struct mtp_event_request {
    const char *name;       /* as typed, with any :u or :k */
    struct mtp_cpuset cpus; /* empty: all */
    unsigned group;         /* events with the same number, unless it is 0, are scheduled together */
};

struct mtp_request {
    enum mtp_target_kind target;
    const pid_t *ids;
    size_t id_count;
    char *const *command;   /* NULL unless memtraffic starts one */
    struct mtp_cpuset cpus; /* empty: all */
    bool no_inherit;
    bool per_core, per_thread; /* split rows into parts, and counters into several */
    bool unlock;
    bool look_only; /* a source that would disturb other users only adds its rows, and counts nothing */
    bool tended;    /* the caller's own loop calls mtp_session_tend, which spares a thread */
    bool user_only; /* the CPU leaves out kernel mode on purpose */
    size_t reserved_counters;               /* of each core's, to be left for a sampler */
    bool traffic;                           /* false: only the events are wanted of this source, and no row */
    const struct mtp_event_request *events; /* only those that this source knows */
    size_t event_count;
    const char *model_caches; /* the text of --cache, or NULL */
    bool model_functions;     /* the model should keep its bytes for each function */
    bool model_regions_only;  /* the model should start at the first region */
    bool model_debugged;      /* each of its processes should wait for a client of Valgrind's gdbserver */
};

/* What a source gives. */

#define MTP_MAX_NOTES 24
#define MTP_NOTE_SIZE 320

struct mtp_row_note {
    enum mtp_note_code code;
    char text[MTP_NOTE_SIZE];
    uint8_t doubts[MTP_DIRECTIONS];
    bool standing;
    bool undated; /* an incident that may concern any time */
    bool counted; /* its text says how often it happened */
};

/* Everything here runs from open and never falls. */
struct mtp_totals {
    uint64_t bytes[MTP_DIRECTIONS];
    /* For counters that can be multiplexed: how long they should have counted, and how long they did. The
     * source scales `bytes` itself, and keeps the two equal when nothing was lost. From any shortfall a
     * session derives the `multiplexed` note, and no figure if nothing was counted. */
    uint64_t due_ns, counted_ns;
    uint32_t incidents[MTP_MAX_NOTES]; /* by the note's place in the row */
};

/* One line of a result. */
struct mtp_row {
    const char *name, *engine, *point, *scope; /* string literals: the words of the JSON result */
    const char *mode;                          /* "user" if kernel mode is left out on purpose; else NULL */
    char method[512];                          /* the counters, the factor and where that came from */
    uint64_t resolution_ns; /* the source cannot tell shorter spans apart; 0 if it is exact at every read */
    struct mtp_unit {
        const char *key; /* under which `calibrate --save` keeps it; NULL if it is not in doubt */
        double bytes, built_in_bytes; /* for each count */
        bool guessed;                 /* the built-in one */
    } unit;                           /* see units.h */
    struct mtp_totals totals;
    struct mtp_row_note notes[MTP_MAX_NOTES];
    size_t note_count;
    struct mtp_history *history; /* see mtp_row_arrives_late */
};

/* A CPU's or a thread's share of a row. */
struct mtp_part {
    size_t row;
    int cpu;        /* or -1 */
    pid_t tid;      /* or 0 */
    char label[48]; /* the core's type or the thread's name */
    uint64_t bytes[MTP_DIRECTIONS];
    uint64_t due_ns, counted_ns;
    uint8_t doubts[MTP_DIRECTIONS]; /* all that apply to this part */
};

enum mtp_counter_kind {
    MTP_COUNTER_TOTAL,   /* `count` is a running total */
    MTP_COUNTER_GAUGE,   /* `count` is a present value, such as a clock rate */
    MTP_COUNTER_DERIVED, /* `derive` gives the value */
    MTP_COUNTER_INPUT,   /* a running total that only feeds derived ones, and is not shown */
};

/* A raw event. */
struct mtp_counter {
    char name[64];
    const char *unit; /* a string literal, or NULL for a plain count */
    enum mtp_counter_kind kind;
    struct mtp_cpuset cpus;          /* empty unless it is a CPU's */
    pid_t tid;                       /* or 0 */
    uint64_t count;                  /* never scaled */
    uint64_t enabled_ns, running_ns; /* equal unless it was multiplexed: time on other CPUs is in neither */
    uint64_t losses;                 /* raise it whenever counts were lost */
    uint8_t doubts;
    const char *note; /* a string literal that explains the doubts or losses, or NULL */
};

/* A line for `doctor` and `top`, such as "product": "Mali-G710". */
struct mtp_fact {
    const char *key; /* a string literal in snake_case */
    char value[160];
};

#define MTP_MAX_SOURCE_ROWS 8

struct mtp_source {
    const struct mtp_source_ops *ops;
    void *state;
    const char *no_second_row; /* why there is none, or NULL; a string literal */
    struct mtp_part *parts;    /* `read` may add more */
    size_t part_count;
    struct mtp_counter *counters; /* fixed by open */
    size_t counter_count;
    struct mtp_fact *facts;
    size_t fact_count;
    uint64_t poll_ns; /* if not 0, `read` is called this often while a session runs */
    uint64_t tend_ns; /* if not 0, `tend` needs calling this often. Only for a request that is `tended` */
    /* Optional: what a marker can read for itself, so that it need not wait for memtraffic. They belong to
     * the source, and are fixed by open. The groups give all the rows, and the KGSL counters the first. */
    const struct mtp_direct_group *direct;
    size_t direct_count;
    bool direct_outdated; /* set it once those groups no longer count all that the source does */
    struct mtp_direct_kgsl direct_kgsl;
    uint64_t kgsl_values[MTP_MAX_KGSL_COUNTERS]; /* as at the last read */
    char *const *command;                        /* if set, this runs in place of the request's command */
    size_t row_count;
    struct mtp_row rows[MTP_MAX_SOURCE_ROWS]; /* fixed by open. Last, so that unused ones are never touched */
};

/* An event for `memtraffic list`. */
struct mtp_listed_event {
    const char *section; /* such as "cpu 0-3 Cortex-A55" or "Mali-G710 memory" */
    const char *name;    /* as -e takes it */
    const char *detail;  /* its code, unit or formula */
};

enum mtp_source_flags {
    MTP_SOURCE_WHEN_NAMED = 1,   /* left out of the default set and of its engine's */
    MTP_SOURCE_FALLBACK = 2,     /* the same, if an earlier source of its engine works */
    MTP_SOURCE_RUNS_COMMAND = 4, /* opened before the command is forked, with no ids; runs alone */
    MTP_SOURCE_FOLLOWS_TARGET =
        8,                   /* it counts the target alone, and any machine can be expected to have it */
    MTP_SOURCE_CONTEXT = 16, /* it has only events, which are shown beside the bytes unasked */
};

struct mtp_source_ops {
    const char *name;
    const char *engine;
    const char *other_rows[3]; /* names of its rows that --source and budgets accept beside its own */
    unsigned flags;
    /* MTP_E_UNAVAILABLE: no such hardware, which `stat` mentions only when the source was named.
     * MTP_E_INVALID: a bad event or option, which ends the run. `close` is called after a failure too. */
    int (*open)(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err);
    /* A failure means that the totals are out of date. If it also lost counts, raise an incident. */
    int (*read)(struct mtp_source *source, struct mtp_error *err);
    void (*close)(struct mtp_source *source);

    /* The rest are optional. */
    /* A cheaper read for a timeline's ticks. It raises only the rows' bytes, and leaves every doubt for the
     * next `read` to find. False if that is needed now. */
    bool (*read_fast)(struct mtp_source *source);
    /* Empties buffers that would overflow before the next read. */
    void (*tend)(struct mtp_source *source);
    /* At a session's stop, before the last read: wait for data up to `stop_ns`. Counting goes on afterwards.
     */
    void (*settle)(struct mtp_source *source, uint64_t stop_ns);
    /* By the form of the name alone. The last source to say yes gets the event, so the CPU can take any. */
    bool (*knows_event)(const char *name);
    /* A derived counter's value from `rises`, which has one entry for each counter. False if it is undefined.
     */
    bool (*derive)(const struct mtp_source *source, size_t counter, const uint64_t *rises,
                   uint64_t duration_ns, double *value);
    /* The events of this device. It needs no open source. */
    int (*list)(void (*emit)(const struct mtp_listed_event *event, void *user), void *user,
                struct mtp_error *err);
    const struct mtp_panel_row *panels; /* needs `list` */
};

/* In the order in which they are tried and shown; ends with NULL. */
extern const struct mtp_source_ops *const mtp_sources[];

/* On failure the source is already closed. */
int mtp_source_open(struct mtp_source *source, const struct mtp_source_ops *ops,
                    const struct mtp_request *request, struct mtp_error *err);
void mtp_source_close(struct mtp_source *source);

/* For a source's own use. The arrays are freed for it, and a new item may move the earlier ones. */
struct mtp_row *mtp_source_add_row(struct mtp_source *source, const char *name, const char *point,
                                   const char *scope);
/* These two return NULL when out of memory. */
struct mtp_part *mtp_source_add_part(struct mtp_source *source);
struct mtp_counter *mtp_source_add_counter(struct mtp_source *source, const char *name);
MTP_PRINTF(3) void mtp_source_fact(struct mtp_source *source, const char *key, const char *format, ...);

/* Keeps the total equal to reads plus writes, if it was, in spite of rounding. */
void mtp_scale_bytes(uint64_t bytes[MTP_DIRECTIONS], uint64_t numerator, uint64_t denominator);

/* A note that holds for every window, until it is withdrawn. The same code again replaces it. */
MTP_PRINTF(4)
void mtp_row_note(struct mtp_row *row, enum mtp_note_code code, unsigned on, const char *format, ...);
void mtp_row_withdraw(struct mtp_row *row, enum mtp_note_code code);
/* Something that happened since the previous read. It marks only the windows and instances that it falls in,
 * and their note says how often. One that `settle` raises marks every instance.
 * Give incidents and standing notes different codes. */
MTP_PRINTF(4)
void mtp_row_incident(struct mtp_row *row, enum mtp_note_code code, unsigned on, const char *format, ...);
/* The same on every row, in all directions. */
void mtp_source_incident(struct mtp_source *source, enum mtp_note_code code, const char *text);
/* The same for a state of affairs that a read finds, where how often is of no interest. */
MTP_PRINTF(4)
void mtp_row_condition(struct mtp_row *row, enum mtp_note_code code, unsigned on, const char *format, ...);

/* For a row whose data comes after the fact, in batches. Call this in `open`, and set poll_ns. Windows and
 * regions are then interpolated between the points of mtp_row_known_until, and a window with no point in it
 * has no figure. */
int mtp_row_arrives_late(struct mtp_row *row, struct mtp_error *err);
/* The row's totals are those at `time_ns` on mtp_now_ns()'s clock. A time that does not advance amends the
 * last point. */
void mtp_row_known_until(struct mtp_row *row, uint64_t time_ns);

#endif
