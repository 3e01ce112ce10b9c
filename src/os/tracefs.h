/* Follows one kernel tracepoint through tracefs, and leaves tracefs as it was. */
#ifndef MTP_OS_TRACEFS_H
#define MTP_OS_TRACEFS_H

#include "os/error.h"

struct mtp_trace;

struct mtp_trace_event {
    uint64_t time_ns;   /* on mtp_now_ns()'s clock */
    const char *fields; /* what the tracepoint printed; NULL where events were lost */
};

typedef void mtp_trace_visitor(const struct mtp_trace_event *event, void *user);

/* Uses a trace instance of its own, or else the system's buffer if nobody is tracing. `systems` are the
 * folders under events/ that may hold `name`, ending in NULL. `name` must outlive the trace. */
int mtp_trace_open(const char *const *systems, const char *name, struct mtp_trace **trace,
                   struct mtp_error *err);
/* Visits what has arrived, without waiting. */
int mtp_trace_drain(struct mtp_trace *trace, mtp_trace_visitor *visit, void *user, struct mtp_error *err);
/* NULL is ignored. */
void mtp_trace_close(struct mtp_trace *trace);
/* Removes this process's instances, for its exit. Safe in a signal handler. */
void mtp_trace_abandon_all(void);

/* One line of trace_pipe, with the time on the trace's own clock. False if it is about another event. */
bool mtp_trace_parse_line(const char *line, const char *name, struct mtp_trace_event *event);
/* The time on the trace's own clock, from the text of per_cpu/cpu0/stats. */
bool mtp_trace_parse_now(const char *stats, uint64_t *time_ns);
/* The decimal number that follows `key`, such as " busy=". */
bool mtp_trace_field(const char *fields, const char *key, uint64_t *value);

#endif
