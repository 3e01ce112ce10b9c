#include "cli/top/panels.h"

#include "cli/top/marks.h"
#include "core/selection.h"
#include "os/clock.h"

#include <string.h>

enum style {
    PERCENT,
    PER_SECOND,
    HERTZ,
    PLAIN,
    HISTOGRAM,
};

/* A GPU shows the rows whose events it has. The first six panels fill a screen of 80 x 24. */
static const struct panel_row {
    const char *panel, *label, *event;
    enum style style;
} rows[] = {
    {"Activity", "clock", "adreno:clock_hz", HERTZ},
    {"Activity", "busy", "adreno:busy_percent", PERCENT},

    {"Utilisation", "GPU cycles", "MaliGPUActiveCy", PER_SECOND},
    {"Utilisation", "fragment", "MaliFragUtil", PERCENT},
    {"Utilisation", "non-fragment", "MaliNonFragUtil", PERCENT},
    {"Utilisation", "main", "MaliMainUtil", PERCENT},
    {"Utilisation", "compute, binning", "MaliCompOrBinningUtil", PERCENT},
    {"Utilisation", "tiler", "MaliTilerUtil", PERCENT},
    {"Utilisation", "execution core", "MaliCoreUtil", PERCENT},
    {"Utilisation", "any core work", "MaliAnyUtil", PERCENT},

    {"External bus", "reads", "MaliExtBusRd", PER_SECOND},
    {"External bus", "writes", "MaliExtBusWr", PER_SECOND},
    {"External bus", "read beats", "MaliExtBusRdBt", PER_SECOND},
    {"External bus", "write beats", "MaliExtBusWrBt", PER_SECOND},
    {"External bus", "read stalls", "MaliExtBusRdStallRate", PERCENT},
    {"External bus", "write stalls", "MaliExtBusWrStallRate", PERCENT},

    {"Read latency, cycles", "0-127", "MaliExtBusRdLat0", HISTOGRAM},
    {"Read latency, cycles", "128-191", "MaliExtBusRdLat128", HISTOGRAM},
    {"Read latency, cycles", "192-255", "MaliExtBusRdLat192", HISTOGRAM},
    {"Read latency, cycles", "256-319", "MaliExtBusRdLat256", HISTOGRAM},
    {"Read latency, cycles", "320-383", "MaliExtBusRdLat320", HISTOGRAM},
    {"Read latency, cycles", "384+", "MaliExtBusRdLat384", HISTOGRAM},

    {"Queues", "fragment", "MaliFragQueueUtil", PERCENT},
    {"Queues", "non-fragment", "MaliNonFragQueueUtil", PERCENT},
    {"Queues", "vertex", "MaliVertQueueUtil", PERCENT},
    {"Queues", "main", "MaliMainQueueUtil", PERCENT},
    {"Queues", "binning", "MaliBinningQueueUtil", PERCENT},
    {"Queues", "compute", "MaliCompQueueUtil", PERCENT},
    {"Queues", "interrupt pending", "MaliGPUIRQUtil", PERCENT},

    {"L2 cache", "read lookups", "MaliL2CacheRdLookup", PER_SECOND},
    {"L2 cache", "write lookups", "MaliL2CacheWrLookup", PER_SECOND},
    {"L2 cache", "read misses", "MaliL2CacheRdMissRate", PERCENT},
    {"L2 cache", "write misses", "MaliL2CacheWrMissRate", PERCENT},
    {"L2 cache", "flushes", "MaliL2CacheFlush", PER_SECOND},

    {"MMU", "lookups", "MaliMMULookup", PER_SECOND},
    {"MMU", "level 2 hits", "MaliMMUL2Hit", PER_SECOND},
    {"MMU", "level 3 hits", "MaliMMUL3Hit", PER_SECOND},
    {"MMU", "level 2 reads", "MaliMMUL2Rd", PER_SECOND},
    {"MMU", "level 3 reads", "MaliMMUL3Rd", PER_SECOND},

    {"Shader units", "arithmetic", "MaliALUUtil", PERCENT},
    {"Shader units", "load/store", "MaliLSUtil", PERCENT},
    {"Shader units", "texture", "MaliTexUtil", PERCENT},
    {"Shader units", "varying", "MaliVarUtil", PERCENT},

    {"Reads in flight", "0-25%", "MaliExtBusRdOTQ1", HISTOGRAM},
    {"Reads in flight", "25-50%", "MaliExtBusRdOTQ2", HISTOGRAM},
    {"Reads in flight", "50-75%", "MaliExtBusRdOTQ3", HISTOGRAM},
    {"Reads in flight", "75-100%", "MaliExtBusRdOTQ4", HISTOGRAM},

    {"Writes in flight", "0-25%", "MaliExtBusWrOTQ1", HISTOGRAM},
    {"Writes in flight", "25-50%", "MaliExtBusWrOTQ2", HISTOGRAM},
    {"Writes in flight", "50-75%", "MaliExtBusWrOTQ3", HISTOGRAM},
    {"Writes in flight", "75-100%", "MaliExtBusWrOTQ4", HISTOGRAM},

    {"Jobs", "fragment", "MaliFragQueueJob", PER_SECOND},
    {"Jobs", "non-fragment", "MaliNonFragQueueJob", PER_SECOND},
    {"Jobs", "vertex", "MaliVertQueueJob", PER_SECOND},
    {"Jobs", "main", "MaliMainQueueJob", PER_SECOND},
    {"Jobs", "binning", "MaliBinningQueueJob", PER_SECOND},
    {"Jobs", "compute", "MaliCompQueueJob", PER_SECOND},

    {"Threads", "fragment", "MaliFragThread", PER_SECOND},
    {"Threads", "non-fragment", "MaliNonFragThread", PER_SECOND},
    {"Threads", "cycles for each", "MaliNonFragThroughputCy", PLAIN},

    {"Command stream", "microcontroller", "MaliCSFMCUUtil", PERCENT},
    {"Command stream", "execution", "MaliCSFCEUUtil", PERCENT},
    {"Command stream", "load/store", "MaliCSFLSUUtil", PERCENT},
};

_Static_assert(MTP_COUNT(rows) <= MAX_PANEL_ITEMS, "every row needs an item");

static void mark_offered(const struct mtp_listed_event *event, void *user)
{
    bool *offered = user;
    for (size_t i = 0; i < MTP_COUNT(rows); i++)
        offered[i] |= !strcmp(rows[i].event, event->name);
}

size_t panels_choose_events(const char *sources, struct mtp_event_request *events)
{
    bool offered[MTP_COUNT(rows)] = {0};
    struct mtp_selection selection;
    struct mtp_error ignored; /* the session will give the same reason */
    if (mtp_selection_parse(sources, &selection, &ignored))
        return 0;
    for (const struct mtp_source_ops *const *ops = mtp_sources; *ops; ops++)
        if ((*ops)->list && !strcmp((*ops)->engine, "gpu") &&
            mtp_selection_choice(&selection, *ops) != MTP_NOT_CHOSEN)
            (*ops)->list(mark_offered, offered, &ignored);
    size_t count = 0;
    for (size_t i = 0; i < MTP_COUNT(rows); i++)
        if (offered[i])
            events[count++] = (struct mtp_event_request){.name = rows[i].event};
    return count;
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

static struct mtp_label value_label(enum style style, double value, uint64_t duration_ns)
{
    if (style == PER_SECOND)
        return scaled_label(value * (double)MTP_SECOND / (double)MTP_MAX(duration_ns, 1), "", "/s");
    if (style == HERTZ)
        return scaled_label(value, " ", "Hz");
    if (style == PLAIN)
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
static struct reading share_of_panel(const struct reading *readings, size_t row)
{
    struct reading all = {.present = true};
    for (size_t i = 0; i < MTP_COUNT(rows); i++) {
        if (!strcmp(rows[i].panel, rows[row].panel)) {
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
    struct reading readings[MTP_COUNT(rows)] = {0};
    struct mtp_count count;
    for (size_t index = 0; mtp_session_count(session, index, MTP_LAP, &count); index++)
        for (size_t i = 0; i < MTP_COUNT(rows); i++)
            if (!strcmp(rows[i].event, count.counter.name))
                readings[i] = (struct reading){true, count.counter.doubts, count.value};

    uint64_t duration_ns = mtp_session_duration_ns(session, MTP_LAP);
    panels->count = 0;
    for (size_t i = 0; i < MTP_COUNT(rows); i++) {
        if (!readings[i].present)
            continue;
        bool histogram = rows[i].style == HISTOGRAM;
        struct reading reading = histogram ? share_of_panel(readings, i) : readings[i];
        panels->items[panels->count++] = (struct panel_item){
            .panel = rows[i].panel,
            .label = rows[i].label,
            .value = marked_label(value_label(rows[i].style, reading.value, duration_ns), reading.doubts),
            .share = histogram && mtp_is_known(reading.doubts) ? reading.value / 100 : -1,
        };
    }
}
