#include "cli/top/panels.h"

#include "cli/top/marks.h"
#include "core/selection.h"
#include "os/clock.h"

#include <string.h>

struct offer {
    const struct mtp_panel_row *rows;
    bool listed[MAX_PANEL_ITEMS];
};

static void mark_listed(const struct mtp_listed_event *event, void *user)
{
    struct offer *offer = user;
    for (size_t i = 0; i < MAX_PANEL_ITEMS && offer->rows[i].panel; i++)
        offer->listed[i] |= !strcmp(offer->rows[i].event, event->name);
}

void panels_choose(struct panels *panels, const char *sources, struct mtp_event_request *events)
{
    struct mtp_selection selection;
    struct mtp_error ignored; /* the session will give the same reason */
    panels->row_count = 0;
    if (mtp_selection_parse(sources, &selection, &ignored))
        return;
    for (const struct mtp_source_ops *const *ops = mtp_sources; *ops; ops++) {
        struct offer offer = {(*ops)->panels};
        if (offer.rows && (((*ops)->flags & MTP_SOURCE_CONTEXT) ||
                           mtp_selection_choice(&selection, *ops) != MTP_NOT_CHOSEN))
            (*ops)->list(mark_listed, &offer, &ignored);
        for (size_t i = 0; i < MAX_PANEL_ITEMS && panels->row_count < MAX_PANEL_ITEMS; i++) {
            if (offer.listed[i]) {
                events[panels->row_count] = (struct mtp_event_request){.name = offer.rows[i].event};
                panels->rows[panels->row_count++] = &offer.rows[i];
            }
        }
    }
}

static struct mtp_label scaled_label(double value, const char *space, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    size_t prefix = 0;
    while (value >= 999.5 && prefix + 1 < MTP_COUNT(prefixes)) {
        value /= 1000;
        prefix++;
    }
    struct mtp_label label;
    int decimals = value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(label.text, sizeof label.text, "%.*f%s%s%s", decimals, value, space, prefixes[prefix], unit);
    return label;
}

static struct mtp_label value_label(enum mtp_panel_style style, double value, uint64_t duration_ns)
{
    if (style == MTP_PANEL_PER_SECOND)
        return scaled_label(value * (double)MTP_SECOND / (double)MTP_MAX(duration_ns, 1), "", "/s");
    if (style == MTP_PANEL_HERTZ)
        return scaled_label(value, " ", "Hz");
    if (style == MTP_PANEL_PLAIN)
        return scaled_label(value, "", "");
    struct mtp_label label;
    snprintf(label.text, sizeof label.text, "%.0f%%", value);
    return label;
}

struct reading {
    bool present;
    uint8_t doubts;
    double value;
};

/* A bucket's share is only as good as all of its histogram, and an empty one has none. */
static struct reading share_of_panel(const struct panels *panels, const struct reading *readings, size_t row)
{
    struct reading all = {.present = true};
    for (size_t i = 0; i < panels->row_count; i++) {
        if (!strcmp(panels->rows[i]->panel, panels->rows[row]->panel)) {
            all.value += readings[i].value;
            all.doubts |= readings[i].doubts ? readings[i].doubts | MTP_DOUBT_ESTIMATED : 0;
        }
    }
    if (all.value > 0)
        all.value = 100 * readings[row].value / all.value;
    else
        all.doubts |= MTP_DOUBT_UNKNOWN;
    return all;
}

void panels_update(struct panels *panels, struct mtp_session *session)
{
    struct reading readings[MAX_PANEL_ITEMS] = {0};
    struct mtp_count count;
    for (size_t index = 0; mtp_session_count(session, index, MTP_INTERVAL, &count); index++)
        for (size_t i = 0; i < panels->row_count; i++)
            if (!strcmp(panels->rows[i]->event, count.counter.name))
                readings[i] = (struct reading){true, count.counter.doubts, count.value};

    uint64_t duration_ns = mtp_session_duration_ns(session, MTP_INTERVAL);
    panels->count = 0;
    for (size_t i = 0; i < panels->row_count; i++) {
        if (!readings[i].present)
            continue;
        bool histogram = panels->rows[i]->style == MTP_PANEL_HISTOGRAM;
        struct reading reading = histogram ? share_of_panel(panels, readings, i) : readings[i];
        panels->items[panels->count++] = (struct panel_item){
            .panel = panels->rows[i]->panel,
            .label = panels->rows[i]->label,
            .value =
                marked_label(value_label(panels->rows[i]->style, reading.value, duration_ns), reading.doubts),
            .share = histogram && mtp_is_known(reading.doubts) ? reading.value / 100 : -1,
        };
    }
}
