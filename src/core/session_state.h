/* Inside a session. Only src/core includes this. */
#ifndef MTP_CORE_SESSION_STATE_H
#define MTP_CORE_SESSION_STATE_H

#include "core/selection.h"
#include "core/session.h"
#include "core/totals.h"

struct mtp_session {
    /* Fixed once it is open. */
    unsigned generation;
    struct mtp_selection selection;
    struct mtp_window **windows;
    size_t window_count;
    struct mtp_place *rows, *events; /* the events are the counters that are shown */
    size_t row_count, event_count;
    struct mtp_absent_source *absent;
    size_t absent_count;
    struct mtp_total_list totals;
    pid_t only_tid; /* if not 0, sources that follow the target count no other thread */

    pthread_mutex_t lock; /* over the windows and these */
    bool running;
    uint64_t start_ns, interval_ns, last_ns;
    unsigned added_doubts; /* on every event, with this note */
    const char *added_note;

    /* What the public API adds. */
    pthread_mutex_t control; /* over start and stop, which wait for threads that take `lock` */
    struct mtp_session_opts opts;
    struct mtp_ticker timeline;
    struct mtp_listener *_Atomic listener;
    struct mtp_event_text {
        char name[64];
        struct mtp_cpu_list cpus;
    } * event_texts;
};

#endif
