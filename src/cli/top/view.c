#include "cli/top/view.h"

#include "cli/top/marks.h"
#include "os/clock.h"
#include "os/text.h"
#include "output/terminal.h"

#include <string.h>

#define COLUMNS "%-21.21s%10s%10s%10s%10s"
#define COLUMN_NAMES "source", "read/s", "write/s", "peak/s", "moved"

enum {
    HISTORY_COLUMN = 63,
    PANEL_WIDTH = 24,
    PANEL_STEP = PANEL_WIDTH + 4,
    BAR_COLUMN = 8,
    BAR_WIDTH = 11,
};

struct text {
    char text[900];
};

static struct mtp_label size_of(const struct amounts *amounts, enum mtp_direction direction)
{
    return marked_label(mtp_size_label(amounts->bytes[direction]), amounts->doubts[direction]);
}

static struct text meter_text(const struct meter *meter)
{
    struct text line;
    snprintf(line.text, sizeof line.text, COLUMNS, meter->label, size_of(&meter->per_second, MTP_READ).text,
             size_of(&meter->per_second, MTP_WRITE).text, size_of(&meter->peak, MTP_TOTAL).text,
             size_of(&meter->moved, MTP_TOTAL).text);
    return line;
}

static struct text title_text(const struct view *view)
{
    struct text line = {"memtraffic top: "};
    if (view->pid)
        mtp_append(line.text, sizeof line.text, "CPU of process %d, other engines whole", (int)view->pid);
    else
        mtp_append(line.text, sizeof line.text, "whole system");
    mtp_append(line.text, sizeof line.text, ", every %s", mtp_time_label(view->interval_ns).text);
    return line;
}

/* These two give "" if there is nothing to say. */
static struct text absence_text(const struct view *view, const struct mtp_absent_source *absent)
{
    struct text line = {""};
    struct mtp_absent_source as_asked = *absent;
    as_asked.named &= view->sources_named;
    if (mtp_absence_matters(&as_asked))
        snprintf(line.text, sizeof line.text, "%s: n/a: %s%s%s", absent->name, absent->why.reason,
                 absent->why.fix[0] ? "; " : "", absent->why.fix);
    return line;
}

static struct text device_text(const struct mtp_source *source)
{
    static const struct {
        const char *key, *suffix;
    } shown[] = {{"product", ""},
                 {"cores", " cores"},
                 {"l2_slices", " x L2"},
                 {"bytes_per_beat", " B a beat"},
                 {"driver", ""}};
    struct text line = {""};
    for (size_t i = 0; i < MTP_COUNT(shown) && !strcmp(source->ops->engine, "gpu"); i++)
        for (const struct mtp_fact *fact = source->facts; fact < source->facts + source->fact_count; fact++)
            if (!strcmp(fact->key, shown[i].key))
                mtp_append(line.text, sizeof line.text, "%s%s%s", line.text[0] ? ", " : "", fact->value,
                           shown[i].suffix);
    return line;
}

static size_t panel_length(const struct panels *panels, size_t first)
{
    size_t end = first;
    while (end < panels->count && !strcmp(panels->items[end].panel, panels->items[first].panel))
        end++;
    return end - first;
}

/* Newest on the right, scaled to the highest rate in sight. */
static void draw_history(struct canvas *canvas, size_t line, const struct meter *meter)
{
    size_t room = MTP_MIN(mtp_rise(HISTORY_COLUMN, canvas->width), METER_HISTORY);
    size_t count = MTP_MIN(room, meter->history_count);
    uint64_t highest = 1;
    for (size_t age = 0; age < count; age++)
        if (meter->history[age].known)
            highest = MTP_MAX(highest, meter->history[age].rate);
    for (size_t age = 0; age < count; age++) {
        size_t column = HISTORY_COLUMN + room - 1 - age;
        uint64_t rate = meter->history[age].rate;
        if (meter->history[age].known)
            canvas_bar(canvas, line, column,
                       rate ? 1 + (unsigned)mtp_scale(BAR_LEVELS - 1, rate, highest) : 0);
        else
            canvas_print(canvas, line, column, "?");
    }
}

static void draw_table(const struct view *view, struct canvas *canvas)
{
    canvas_print(canvas, 1, 0, COLUMNS "  history", COLUMN_NAMES);
    canvas_embolden(canvas, 1);
    for (size_t i = 0, line = 2; i < view->meters.count; i++) {
        const struct meter *meter = &view->meters.items[i];
        if (!meters_shows(&view->meters, meter))
            continue;
        canvas_print(canvas, line, 0, "%s", meter_text(meter).text);
        draw_history(canvas, line++, meter);
    }
}

static void draw_item(struct canvas *canvas, size_t line, size_t column, const struct panel_item *item)
{
    canvas_print(canvas, line, column, "%s", item->label);
    for (size_t cell = 0; (double)cell + 0.5 <= item->share * BAR_WIDTH; cell++)
        canvas_bar(canvas, line, column + BAR_COLUMN + cell, BAR_LEVELS);
    canvas_print(canvas, line, column + PANEL_WIDTH - MTP_MIN(strlen(item->value.text), PANEL_WIDTH), "%s",
                 item->value.text);
}

/* Side by side, in as many bands as it takes. */
static void draw_panels(const struct panels *panels, struct canvas *canvas)
{
    size_t top = canvas->count, column = 0;
    for (size_t first = 0; first < panels->count;) {
        if (column && column + PANEL_WIDTH > canvas->width) {
            top = canvas->count;
            column = 0;
        }
        canvas_print(canvas, top, column, "%s", panels->items[first].panel);
        canvas_embolden(canvas, top);
        size_t length = panel_length(panels, first);
        for (size_t i = 0; i < length; i++)
            draw_item(canvas, top + 1 + i, column, &panels->items[first + i]);
        first += length;
        column += PANEL_STEP;
    }
}

static void draw_notes(const struct view *view, struct canvas *canvas, bool of_known_figures)
{
    for (size_t row = 0; row < mtp_session_source_count(view->session); row++) {
        struct mtp_figure figure;
        mtp_session_figure(view->session, row, MTP_WHOLE, &figure);
        bool known = mtp_is_known(figure.doubts[MTP_TOTAL]) || mtp_is_known(figure.doubts[MTP_READ]);
        for (size_t i = 0; i < figure.note_count && known == of_known_figures; i++)
            canvas_wrap(canvas, "%s: %s", figure.name, figure.notes[i].text);
    }
}

void view_draw(const struct view *view, struct canvas *canvas)
{
    uint64_t seconds = mtp_session_duration_ns(view->session, MTP_WHOLE) / MTP_SECOND;
    canvas_print(canvas, 0, 0, "%s, for %u:%02u", title_text(view).text, (unsigned)(seconds / 60),
                 (unsigned)(seconds % 60));
    draw_table(view, canvas);
    /* Why a figure is missing goes where it is seen without scrolling. */
    const struct mtp_absent_source *absent;
    for (size_t i = 0; (absent = mtp_session_absent(view->session, i)); i++)
        canvas_wrap(canvas, "%s", absence_text(view, absent).text);
    draw_notes(view, canvas, false);
    const struct mtp_source *source;
    for (size_t i = 0; (source = mtp_session_source(view->session, i)); i++)
        canvas_wrap(canvas, "%s", device_text(source).text);
    draw_panels(&view->panels, canvas);
    draw_notes(view, canvas, true);
}

static void print_comment(const char *text)
{
    if (text[0])
        print_safely(stdout, "# %s\n", text);
}

void view_print_heading(const struct view *view)
{
    print_comment(title_text(view).text);
    print_comment(MARKS_LEGEND);
    const struct mtp_absent_source *absent;
    for (size_t i = 0; (absent = mtp_session_absent(view->session, i)); i++)
        print_comment(absence_text(view, absent).text);
    const struct mtp_source *source;
    for (size_t i = 0; (source = mtp_session_source(view->session, i)); i++)
        print_comment(device_text(source).text);
    printf("# seconds  " COLUMNS "\n", COLUMN_NAMES);
}

void view_print_interval(const struct view *view)
{
    double seconds = (double)mtp_session_duration_ns(view->session, MTP_WHOLE) / (double)MTP_SECOND;
    for (size_t i = 0; i < view->meters.count; i++)
        if (meters_shows(&view->meters, &view->meters.items[i]))
            print_safely(stdout, "%9.3f  %s\n", seconds, meter_text(&view->meters.items[i]).text);
    const struct panel_item *items = view->panels.items;
    for (size_t first = 0, length; first < view->panels.count; first += length) {
        length = panel_length(&view->panels, first);
        printf("%9.3f   %s:", seconds, items[first].panel);
        for (size_t i = first; i < first + length; i++)
            printf(" %s %s%s", items[i].label, items[i].value.text, i + 1 < first + length ? ";" : "\n");
    }
}

void view_print_totals(const struct view *view)
{
    printf("# in %s\n", mtp_time_label(mtp_session_duration_ns(view->session, MTP_WHOLE)).text);
    for (const struct meter *meter = view->meters.items; meter < view->meters.items + view->meters.count;
         meter++)
        if (meters_shows(&view->meters, meter))
            print_safely(stdout, "# %-21s  read %9s  write %9s  peak/s %9s\n", meter->label,
                         size_of(&meter->moved, MTP_READ).text, size_of(&meter->moved, MTP_WRITE).text,
                         size_of(&meter->peak, MTP_TOTAL).text);
    for (size_t row = 0; row < mtp_session_source_count(view->session); row++) {
        struct mtp_figure figure;
        mtp_session_figure(view->session, row, MTP_WHOLE, &figure);
        for (size_t i = 0; i < figure.note_count; i++)
            print_safely(stdout, "# %s: %s\n", figure.name, figure.notes[i].text);
    }
}
