#include "sampling/sample_events.h"

#include "agents/droidperf.h"
#include "os/perf.h"
#include "os/text.h"

#include <string.h>
#include <strings.h>

/* Periods are not round, so that they fall in step with no loop. */
enum {
    BYTES_PER_SAMPLE = 4000037,
    RAW_PERIOD = 100003,
    USUAL_WIDTH = 32,
};

static const struct sample_event named_events[] = {
    {"cpu-clock", "ns", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, .period = 2003001},
    {"cycles", "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, .period = 2000003},
    {"cache-misses", "events", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, .period = RAW_PERIOD},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, .period = 31,
     .gives_addresses = true},
};

bool sample_event_named(const char *name, struct sample_event *event)
{
    for (size_t i = 0; i < MTP_COUNT(named_events); i++) {
        if (!strcasecmp(name, named_events[i].name)) {
            *event = named_events[i];
            return true;
        }
    }
    *event =
        (struct sample_event){"", "events", PERF_TYPE_RAW, .period = RAW_PERIOD, .gives_addresses = true};
    if (strncasecmp(name, "r", 1) != 0)
        return false;
    mtp_copy(event->name, sizeof event->name, name);
    char code[sizeof event->name];
    size_t length = (size_t)snprintf(code, sizeof code, "0x%s", name + (strncasecmp(name, "r0x", 3) ? 1 : 3));
    return length < sizeof code && mtp_parse_u64(code, &event->config);
}

struct sample_event sample_event_of_traffic(const struct mtp_core *core, const struct mtp_event_plan *plan)
{
    struct mtp_traffic_event events[2];
    mtp_main_events(core, plan->events, false, events);
    unsigned width = plan->width > 0 ? (unsigned)(plan->width + 0.5) : USUAL_WIDTH;
    struct sample_event event = {.unit = "events",
                                 .type = events[0].perf.type,
                                 .config = events[0].perf.config,
                                 .config1 = events[0].perf.config1,
                                 .period = BYTES_PER_SAMPLE / width | 1,
                                 .bytes_per_count = width};
    mtp_copy(event.name, sizeof event.name, events[0].name);
    return event;
}

/* Cycles have a counter of their own. */
bool sample_event_takes_counter(const struct sample_event *event)
{
    bool cycles = event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES;
    return !event->name[0] || (event->type != PERF_TYPE_SOFTWARE && !cycles);
}

uint64_t sample_event_peak_rate(const struct sample_event *event)
{
    static const struct {
        const char *unit;
        uint64_t per_second;
    } peaks[] = {{"ns", 1000000000}, {"cycles", 4000000000}, {"faults", 2000000}};
    const uint64_t streamed_bytes = 10000000000;
    for (size_t i = 0; i < MTP_COUNT(peaks); i++)
        if (!strcmp(event->unit, peaks[i].unit))
            return peaks[i].per_second / event->period;
    return streamed_bytes / (event->bytes_per_count ? event->bytes_per_count : 64) / event->period;
}

const char *sample_event_of_droidperf(const char *text, struct sample_event *event)
{
    /* DroidPerf's names are those of libpfm, which has these beside perf's own. */
    static const struct {
        const char *theirs, *ours;
    } aliases[] = {
        {"PERF_COUNT_HW_CPU_CYCLES", "cycles"},         {"CPU-CYCLES", "cycles"},
        {"PERF_COUNT_HW_CACHE_MISSES", "cache-misses"}, {"PERF_COUNT_SW_CPU_CLOCK", "cpu-clock"},
        {"PERF_COUNT_SW_PAGE_FAULTS", "page-faults"},
    };
    struct droidperf_event parsed;
    const char *fault = droidperf_parse(text, &parsed);
    if (fault)
        return fault;
    const char *name = parsed.name;
    for (size_t i = 0; i < MTP_COUNT(aliases); i++)
        if (!strcasecmp(parsed.name, aliases[i].theirs))
            name = aliases[i].ours;
    if (!sample_event_named(name, event))
        return "the event must be " SAMPLE_EVENT_NAMES;
    event->period = parsed.period;
    return NULL;
}
