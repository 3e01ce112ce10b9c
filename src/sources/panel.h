/* What `top` shows of a source's raw events. */
#ifndef MTP_SOURCES_PANEL_H
#define MTP_SOURCES_PANEL_H

enum mtp_panel_style {
    MTP_PANEL_PERCENT,
    MTP_PANEL_PER_SECOND,
    MTP_PANEL_HERTZ,
    MTP_PANEL_PLAIN,
    MTP_PANEL_HISTOGRAM, /* its share of all the rows of its panel */
};

/* A device shows the rows whose events it lists. Those of a panel are neighbours; a NULL `panel` is the end.
 */
struct mtp_panel_row {
    const char *panel, *label, *event;
    enum mtp_panel_style style;
};

#endif
