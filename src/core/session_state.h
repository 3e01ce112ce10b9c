/* Inside a session. Only src/core includes this. */
#ifndef MTP_CORE_SESSION_STATE_H
#define MTP_CORE_SESSION_STATE_H

#include "core/selection.h"
#include "core/session.h"
#include "core/window.h"

struct mtp_row_place {
    struct mtp_window *window;
    size_t row; /* within that window's source */
};

struct mtp_session {
    /* Fixed once it is open. */
    unsigned generation;
    struct mtp_selection selection;
    struct mtp_window *windows[MTP_MAX_SOURCES];
    size_t window_count;
    struct mtp_row_place rows[MTP_MAX_ROWS];
    size_t row_count;
    struct mtp_absent_source absent[MTP_MAX_SOURCES];
    size_t absent_count;

    pthread_mutex_t lock; /* over the windows and these */
    bool running;
    uint64_t start_ns, lap_ns, last_ns;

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
