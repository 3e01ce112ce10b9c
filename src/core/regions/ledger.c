#include "core/regions/ledger.h"

#include "core/regions/levels.h"
#include "os/clock.h"
#include "os/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    HASH_SLOTS = 2 * MTP_MAX_REGIONS,
    MAX_WAITING = 32768,
};
#define LONGEST_WAIT_NS (3 * MTP_SECOND)

static struct mtp_tally *add_tally(struct mtp_ledger *ledger, const char *name)
{
    struct mtp_tally **tallies = mtp_grow(ledger->tallies, ledger->count, sizeof(struct mtp_tally *));
    if (!tallies)
        return NULL;
    ledger->tallies = tallies;
    tallies[ledger->count] = mtp_tally_create(name, mtp_session_source_count(ledger->session));
    return tallies[ledger->count] ? tallies[ledger->count++] : NULL;
}

static struct mtp_tally *tally_of(struct mtp_ledger *ledger, const struct mtp_marker_event *event)
{
    size_t slot = mtp_hash(event->name, event->name_length) % HASH_SLOTS;
    for (; ledger->by_name[slot]; slot = (slot + 1) % HASH_SLOTS) {
        struct mtp_tally *tally = ledger->tallies[ledger->by_name[slot] - 1];
        if (!strcmp(mtp_tally_name(tally), event->name))
            return tally;
    }
    if (!event->begins)
        return NULL;
    if (ledger->count == MTP_MAX_REGIONS) {
        ledger->unnamed++;
        return NULL;
    }
    struct mtp_tally *tally = add_tally(ledger, event->name);
    if (tally)
        ledger->by_name[slot] = (uint16_t)ledger->count;
    else
        ledger->lost++;
    return tally;
}

static void book(struct mtp_ledger *ledger, const struct mtp_marker_event *event)
{
    struct mtp_tally *tally = tally_of(ledger, event);
    struct mtp_instance instance;
    if (tally && event->ends && mtp_tally_end(tally, event, &instance)) {
        ledger->open_count--;
        if (ledger->on_instance)
            ledger->on_instance(&instance, ledger->user);
    }
    if (!tally || !event->begins)
        return;
    if (ledger->open_count < MTP_MAX_OPEN_REGIONS && mtp_tally_begin(tally, event))
        ledger->open_count++;
    else
        ledger->lost++;
}

/* A run with no markers pays for none of this. */
static bool prepare(struct mtp_ledger *ledger)
{
    ledger->late_rows = mtp_classify_rows(ledger->session).late_rows;
    if (ledger->late_rows && !ledger->waiting &&
        !(ledger->waiting = malloc(MAX_WAITING * sizeof *ledger->waiting)))
        return false;
    ledger->by_name = calloc(HASH_SLOTS, sizeof *ledger->by_name);
    return ledger->by_name != NULL;
}

static bool book_oldest(struct mtp_ledger *ledger, bool anyway)
{
    struct mtp_marker_event *event = &ledger->waiting[ledger->first_waiting];
    if (!mtp_look_up_late_levels(ledger->session, ledger->late_rows, event) && !anyway &&
        mtp_rise(event->after_ns, mtp_now_ns()) < LONGEST_WAIT_NS)
        return false;
    book(ledger, event);
    ledger->first_waiting = --ledger->waiting_count ? (ledger->first_waiting + 1) % MAX_WAITING : 0;
    return true;
}

void mtp_ledger_add(struct mtp_ledger *ledger, struct mtp_marker_event *event)
{
    if ((!event->begins && !event->ends) || (!ledger->by_name && !prepare(ledger))) {
        ledger->lost++;
    } else if (!ledger->late_rows) {
        book(ledger, event);
    } else {
        if (ledger->waiting_count == MAX_WAITING)
            book_oldest(ledger, true);
        event->read_rows &= ~ledger->late_rows;
        ledger->waiting[(ledger->first_waiting + ledger->waiting_count++) % MAX_WAITING] = *event;
    }
}

void mtp_ledger_catch_up(struct mtp_ledger *ledger, bool all)
{
    while (ledger->waiting_count && book_oldest(ledger, all)) {
    }
}

void mtp_ledger_figure(const struct mtp_ledger *ledger, size_t region, size_t row,
                       struct mtp_region_figure *result)
{
    mtp_session_figure(ledger->session, row, MTP_WHOLE, &result->figure);
    mtp_tally_figure(ledger->tallies[region], row, result);
    if (ledger->lost)
        mtp_figure_note(&result->figure, MTP_NOTE_MARKERS_LOST, MTP_ON_ALL,
                        "%" PRIu64 " marker calls were lost, and may have been this region's", ledger->lost);
}

void mtp_ledger_clear(struct mtp_ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++)
        mtp_tally_destroy(ledger->tallies[i]);
    free(ledger->tallies);
    free(ledger->by_name);
    free(ledger->waiting);
    *ledger = (struct mtp_ledger){
        .session = ledger->session, .on_instance = ledger->on_instance, .user = ledger->user};
}
