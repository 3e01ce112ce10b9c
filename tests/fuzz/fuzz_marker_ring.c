/* A marked program can write anything into the ring that it shares with memtraffic. */
#include "core/regions/ring.h"
#include "core/regions/tally.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 1
};

static void book(struct mtp_tally *tally, const struct mtp_marker_event *event)
{
    struct mtp_instance instance;
    if (strlen(event->name) > MTP_MAX_REGION_NAME)
        abort();
    if (event->ends)
        mtp_tally_end(tally, event, &instance);
    if (event->begins)
        mtp_tally_begin(tally, event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct mtp_ring ring;
    const size_t used = offsetof(struct mtp_marker_event, levels) + ROWS * sizeof(struct mtp_level);
    struct mtp_tally *tally = mtp_tally_create("region", ROWS);
    uint32_t position = 0;
    for (; size >= used; data += used, size -= used) {
        struct mtp_ring_slot *slot = &ring.slots[position % MTP_RING_SLOTS];
        memcpy(&slot->event, data, used);
        memset(slot->event.name, 'x', sizeof slot->event.name);
        slot->filled = position + 1;
        ring.claimed = (uint32_t)slot->event.pid;
        struct mtp_marker_event event;
        if (mtp_ring_pop(&ring, &position, data[0] & 1, ROWS, &event))
            book(tally, &event);
    }
    struct mtp_region_figure figure = {0};
    mtp_tally_figure(tally, 0, &figure);
    mtp_tally_destroy(tally);
    return 0;
}
