#include "sources/mali/events.h"

#include "os/text.h"
#include "sources/mali/device.h"
#include "sources/mali/formula.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

bool mtp_mali_knows_event(const char *name)
{
    return !strncasecmp(name, "Mali", strlen("Mali"));
}

static int refuse_nameless(const struct mtp_mali_gpu *gpu, int code, struct mtp_error *err)
{
    return mtp_fail(err, code,
                    "memtraffic has no counter names for %s (GPU id 0x%08" PRIx64 "), only its traffic",
                    gpu->product->name ? gpu->product->name : "this unknown Mali", gpu->id);
}

static void list_entry(const struct mtp_mali_gpu *gpu, const struct mtp_mali_entry *entry,
                       void (*emit)(const struct mtp_listed_event *event, void *user), void *user)
{
    static const char *const blocks[MTP_MALI_BLOCKS] = {"front end", "tiler", "memory", "shader cores"};
    char section[64], detail[256];
    snprintf(section, sizeof section, "%s %s", gpu->product->name,
             entry->formula ? "derived" : blocks[entry->block]);
    if (entry->formula)
        snprintf(detail, sizeof detail, "%s = %s", entry->unit, entry->formula);
    else
        snprintf(detail, sizeof detail, "%s, index %u", entry->unit, entry->index);
    emit(&(struct mtp_listed_event){section, entry->name, detail}, user);
}

int mtp_mali_list(void (*emit)(const struct mtp_listed_event *event, void *user), void *user,
                  struct mtp_error *err)
{
    struct mtp_mali_device device;
    int rc = mtp_mali_device_open(&device, err);
    mtp_mali_device_close(&device);
    if (rc)
        return rc;
    if (device.gpu.product->layout == MTP_MALI_NO_LAYOUT)
        return refuse_nameless(&device.gpu, MTP_E_UNAVAILABLE, err);
    for (const struct mtp_mali_entry *entry = mtp_mali_catalog; entry->name; entry++)
        if (mtp_mali_layout_has(device.gpu.product->layout, entry))
            list_entry(&device.gpu, entry, emit, user);
    return 0;
}

static double note_input(const struct mtp_mali_entry *counter, void *mask)
{
    mtp_mali_mask_add(mask, counter->block, counter->index);
    return 0;
}

static int add_event(struct mtp_mali_events *events, const struct mtp_mali_entry *entry,
                     enum mtp_counter_kind kind, struct mtp_error *err)
{
    size_t at = events->source->counter_count;
    struct mtp_mali_event *items = mtp_grow(events->items, at, sizeof *items);
    if (!items)
        return mtp_fail_memory(err);
    events->items = items;
    struct mtp_counter *counter = mtp_source_add_counter(events->source, entry->name);
    if (!counter)
        return mtp_fail_memory(err);
    counter->kind = kind;
    counter->unit = entry->unit;
    items[at].entry = entry;
    mtp_mali_evaluate(entry, &(struct mtp_mali_inputs){events->gpu, 0, note_input, &items[at].inputs});
    return 0;
}

/* The number of counters if it is none of them. */
static size_t place_of(const struct mtp_mali_events *events, const struct mtp_mali_entry *entry)
{
    size_t at = 0;
    while (at < events->source->counter_count && events->items[at].entry != entry)
        at++;
    return at;
}

static bool is_needed(const struct mtp_mali_events *events, const struct mtp_mali_entry *counter)
{
    for (size_t i = 0; i < events->source->counter_count; i++)
        if (mtp_mali_mask_has(&events->items[i].inputs, counter->block, counter->index))
            return true;
    return false;
}

int mtp_mali_events_add(struct mtp_mali_events *events, const struct mtp_request *request,
                        struct mtp_mali_mask *wanted, struct mtp_error *err)
{
    const struct mtp_mali_product *product = events->gpu->product;
    if (request->event_count && product->layout == MTP_MALI_NO_LAYOUT)
        return refuse_nameless(events->gpu, MTP_E_INVALID, err);
    for (size_t i = 0; i < request->event_count; i++) {
        const char *name = request->events[i].name;
        const struct mtp_mali_entry *entry = mtp_mali_find(product->layout, name, strlen(name));
        if (!entry)
            return mtp_fail(err, MTP_E_INVALID, "%s has no counter '%.64s'; see 'memtraffic list'",
                            product->name, name);
        if (add_event(events, entry, entry->formula ? MTP_COUNTER_DERIVED : MTP_COUNTER_TOTAL, err))
            return err->code;
    }
    for (const struct mtp_mali_entry *counter = mtp_mali_catalog; !counter->formula; counter++) {
        if (!mtp_mali_layout_has(product->layout, counter) || !is_needed(events, counter))
            continue;
        mtp_mali_mask_add(wanted, counter->block, counter->index);
        if (place_of(events, counter) == events->source->counter_count &&
            add_event(events, counter, MTP_COUNTER_INPUT, err))
            return err->code;
    }
    return 0;
}

static bool overlap(const struct mtp_mali_mask *one, const struct mtp_mali_mask *other)
{
    for (size_t block = 0; block < MTP_MALI_BLOCKS; block++)
        for (size_t word = 0; word < MTP_COUNT(one->bits[0]); word++)
            if (one->bits[block][word] & other->bits[block][word])
                return true;
    return false;
}

void mtp_mali_events_limit(struct mtp_mali_events *events, const struct mtp_mali_blocks *blocks)
{
    struct mtp_mali_mask beyond = {0};
    for (unsigned block = 0; block < MTP_MALI_BLOCKS; block++)
        for (unsigned index = blocks->values[block]; index < MTP_MALI_MAX_VALUES; index++)
            mtp_mali_mask_add(&beyond, block, index);
    for (size_t i = 0; i < events->source->counter_count; i++) {
        if (overlap(&events->items[i].inputs, &beyond)) {
            events->source->counters[i].doubts = MTP_DOUBT_UNKNOWN;
            events->source->counters[i].note = "this driver's samples stop short of that counter";
        }
    }
}

void mtp_mali_events_count(struct mtp_mali_events *events, const struct mtp_mali_sample *sample)
{
    for (size_t i = 0; i < events->source->counter_count; i++) {
        const struct mtp_mali_entry *entry = events->items[i].entry;
        struct mtp_counter *counter = &events->source->counters[i];
        if (!entry->formula)
            counter->count += sample->sums[entry->block][entry->index] * entry->weight;
        counter->losses += overlap(&events->items[i].inputs, &sample->saturated);
    }
}

void mtp_mali_events_lose(struct mtp_mali_events *events)
{
    for (size_t i = 0; i < events->source->counter_count; i++)
        events->source->counters[i].losses++;
}

struct span {
    const struct mtp_mali_events *events;
    const uint64_t *rises;
};

static double rise_of(const struct mtp_mali_entry *counter, void *user)
{
    const struct span *span = user;
    return (double)span->rises[place_of(span->events, counter)];
}

bool mtp_mali_events_derive(const struct mtp_mali_events *events, size_t counter, const uint64_t *rises,
                            uint64_t duration_ns, double *value)
{
    struct span span = {events, rises};
    struct mtp_mali_inputs inputs = {events->gpu, (double)duration_ns / (double)MTP_SECOND, rise_of, &span};
    double result = mtp_mali_evaluate(events->items[counter].entry, &inputs);
    if (isnan(result))
        return false;
    *value = result;
    return true;
}
