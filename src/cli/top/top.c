/* memtraffic top: live rates for each engine. */
#include "cli/args.h"
#include "cli/signals.h"
#include "cli/top/marks.h"
#include "cli/top/screen.h"
#include "cli/top/view.h"
#include "cli/verbs.h"
#include "core/selection.h"
#include "os/clock.h"
#include "os/text.h"
#include "output/terminal.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>

/* Spelled out, because a session with events and no sources named would count only the events. */
#define EVERY_ENGINE "cpu,gpu,npu,system"
#define HOUR_NS (3600 * MTP_SECOND)

enum {
    INTERVAL = 1,
    DURATION,
    PID,
    SOURCE,
    UNLOCK
};

static const struct flag flags[] = {
    {"--interval", NULL, "MS", "time between updates; 1000 by default", INTERVAL},
    {"--duration", NULL, "S", "stop after this many seconds", DURATION},
    {"--pid", "-p", "PID", "the CPU traffic of this process, not of the whole system", PID},
    {"--source", NULL, "LIST", "sources or engines, such as cpu,gpu", SOURCE},
    {"--unlock", NULL, NULL, "turn the Adreno counter switch on for this run", UNLOCK},
    {0},
};

struct top {
    struct view view;
    char sources[512];
    uint64_t duration_ns; /* 0: no limit */
    bool unlock, on_screen;
    size_t first_line, page_lines;
    struct canvas canvas;
};

static int add_sources(struct top *top, const struct args *args)
{
    struct mtp_error err;
    struct mtp_selection selection;
    mtp_append(top->sources, sizeof top->sources, "%s,", args->value);
    top->view.sources_named = true;
    if (mtp_selection_parse(top->sources, &selection, &err))
        return args_refuse(args, "%s", err.reason);
    return selection.runs_command
               ? args_refuse(args, "the cache model has no live view; use 'memtraffic stat'")
               : 0;
}

static int take_flag(struct top *top, const struct args *args)
{
    uint64_t pid = 0;
    switch (args->flag->id) {
    case INTERVAL:
        return args_time(args, MTP_MILLISECOND, 10 * MTP_MILLISECOND, HOUR_NS, &top->view.interval_ns);
    case DURATION:
        return args_time(args, MTP_SECOND, MTP_MILLISECOND, 10000 * HOUR_NS, &top->duration_ns);
    case PID:
        if (args_number(args, 1, INT_MAX, &pid))
            return EXIT_USAGE;
        top->view.pid = (pid_t)pid;
        return 0;
    case SOURCE:
        return add_sources(top, args);
    default:
        top->unlock = true;
        return 0;
    }
}

static bool target_has_gone(const struct top *top)
{
    return top->view.pid && kill(top->view.pid, 0) < 0 && errno == ESRCH;
}

static int open_session(struct top *top)
{
    if (target_has_gone(top))
        return complain(EXIT_OUR_FAULT, "there is no process %d", (int)top->view.pid);
    struct mtp_event_request events[MAX_PANEL_ITEMS];
    struct mtp_session_config config = {
        .request = {.target = top->view.pid ? MTP_TARGET_PROCESSES : MTP_TARGET_SYSTEM,
                    .ids = &top->view.pid,
                    .id_count = top->view.pid != 0,
                    .per_core = true,
                    .unlock = top->unlock,
                    .events = events},
        .sources = top->view.sources_named ? top->sources : EVERY_ENGINE,
    };
    panels_choose(&top->view.panels, config.sources, events);
    config.request.event_count = top->view.panels.row_count;
    struct mtp_error err;
    int rc = mtp_session_create(&config, &top->view.session, &err);
    if (rc && config.request.event_count) {
        /* A GPU that refuses its counters fails the session only if events were asked of it. */
        config.request.event_count = 0;
        rc = mtp_session_create(&config, &top->view.session, &err);
    }
    if (rc)
        return complain_of(&err);
    return mtp_session_begin(top->view.session, &err) ? complain_of(&err) : 0;
}

static void redraw(struct top *top)
{
    struct screen_size size = screen_size();
    canvas_clear(&top->canvas, size.columns);
    view_draw(&top->view, &top->canvas);
    top->page_lines = size.lines - 1;
    size_t hidden = (size_t)mtp_rise(top->page_lines, top->canvas.count);
    top->first_line = MTP_MIN(top->first_line, hidden);
    char footer[128] = " q quit  ";
    if (top->first_line < hidden)
        mtp_append(footer, sizeof footer, "space %zu more lines  ", hidden - top->first_line);
    else if (hidden)
        mtp_append(footer, sizeof footer, "space back to the top  ");
    mtp_append(footer, sizeof footer, "|  " MARKS_LEGEND " ");
    screen_show(&top->canvas, top->first_line, size, footer);
}

/* False if the user has had enough. */
static bool wait_on_screen(struct top *top, uint64_t deadline_ns)
{
    redraw(top);
    enum screen_key key = screen_wait(deadline_ns);
    size_t next_page = top->first_line + top->page_lines;
    if (key == KEY_PAGE)
        top->first_line = next_page < top->canvas.count ? next_page : 0;
    else if (key == KEY_DOWN)
        top->first_line++;
    else if (key == KEY_UP && top->first_line)
        top->first_line--;
    return key != KEY_QUIT;
}

static void finish_interval(struct top *top)
{
    struct view *view = &top->view;
    mtp_session_sample(view->session);
    meters_add_interval(&view->meters, view->session);
    panels_update(&view->panels, view->session);
    mtp_session_next_interval(view->session);
    if (!top->on_screen)
        view_print_interval(view);
}

/* Returns the signal that ended it, or 0. */
static int watch(struct top *top)
{
    uint64_t start_ns = mtp_session_start_ns(top->view.session), interval_ns = top->view.interval_ns;
    uint64_t end_ns = top->duration_ns ? start_ns + top->duration_ns : UINT64_MAX;
    for (uint64_t due_ns = start_ns + interval_ns; fflush(stdout) == 0 && !ferror(stdout);) {
        if (!top->on_screen)
            signals_wait(NULL, 0, MTP_MIN(due_ns, end_ns));
        else if (!wait_on_screen(top, MTP_MIN(due_ns, end_ns)))
            break;
        int stop = signals_take_stop().number;
        if (stop)
            return stop;
        uint64_t now_ns = mtp_now_ns();
        if (now_ns >= due_ns) {
            finish_interval(top);
            /* After a delay, a sliver of an interval would give a false peak. */
            due_ns = now_ns - due_ns > interval_ns / 2 ? now_ns + interval_ns : due_ns + interval_ns;
        }
        if (now_ns >= end_ns || target_has_gone(top))
            break;
    }
    return ferror(stdout) && errno == EPIPE ? SIGPIPE : 0;
}

static int run(struct top *top)
{
    struct view *view = &top->view;
    top->on_screen = screen_is_available();
    signals_install();
    if (top->on_screen)
        screen_catch_signals();
    int status = open_session(top);
    if (status)
        return status;
    mtp_session_sample(view->session);
    meters_init(&view->meters, view->session);

    if (top->on_screen) {
        static char frame[1 << 15]; /* a frame in one write does not flicker */
        setvbuf(stdout, frame, _IOFBF, sizeof frame);
        screen_enter();
    } else {
        view_print_heading(view);
    }
    int stop = watch(top);
    screen_leave();
    mtp_session_end(view->session);
    meters_update_totals(&view->meters, view->session);
    view_print_totals(view);
    /* A reader that has had enough, such as `head`, is no fault to complain of. */
    if (stop == SIGPIPE && !freopen("/dev/null", "w", stdout))
        return EXIT_OUR_FAULT;
    return stop && stop != SIGINT ? 128 + stop : 0;
}

int verb_top(int argc, char **argv)
{
    static struct top top;
    top.view.interval_ns = MTP_SECOND;
    struct args args = {
        .argc = argc,
        .argv = argv,
        .flags = flags,
        .usage = "Usage: memtraffic top [OPTIONS]\n\n"
                 "Shows live read and write rates for each engine and cluster, and what the GPU is doing.\n"
                 "Keys: q quits; space and the arrows scroll. Into a pipe or a file it prints plain lines.",
        .examples = "  memtraffic top --interval 250\n  memtraffic top --source gpu --duration 10 > gpu.txt",
    };
    for (int id; (id = args_next(&args)) != ARGS_DONE;) {
        if (id == ARGS_EXIT)
            return args.status;
        if (take_flag(&top, &args))
            return EXIT_USAGE;
    }
    int status = run(&top);
    mtp_session_close(top.view.session);
    return status;
}
