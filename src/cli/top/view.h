/* What top shows, on a screen or as plain lines. */
#ifndef MTP_CLI_TOP_VIEW_H
#define MTP_CLI_TOP_VIEW_H

#include "cli/top/canvas.h"
#include "cli/top/meters.h"
#include "cli/top/panels.h"

struct view {
    struct mtp_session *session;
    pid_t pid; /* 0: the whole system */
    uint64_t interval_ns;
    bool sources_named; /* by the user, who then wants to know of each that is absent */
    struct meters meters;
    struct panels panels;
};

void view_draw(const struct view *view, struct canvas *canvas);

/* Plain lines, on standard output. */
void view_print_heading(const struct view *view);
void view_print_interval(const struct view *view);
void view_print_totals(const struct view *view);

#endif
