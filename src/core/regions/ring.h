/* Marker events on their way from many threads to one reader, who may be another process and trusts none of
 * it. */
#ifndef MTP_CORE_REGIONS_RING_H
#define MTP_CORE_REGIONS_RING_H

#include "core/regions/marker_event.h"

#include <stdatomic.h>

#define MTP_RING_SLOTS 1024

/* All zero is an empty ring. The padding keeps the writers' and the reader's words on cache lines of their
 * own. */
struct mtp_ring {
    _Atomic uint32_t claimed;
    _Atomic uint32_t dropped; /* events that a writer gave up on */
    char padding[56];
    _Atomic uint32_t consumed;
    char more_padding[60];
    struct mtp_ring_slot {
        _Atomic uint32_t filled; /* the claim's number + 1, once the event is whole */
        uint32_t unused;
        struct mtp_marker_event event;
    } slots[MTP_RING_SLOTS];
};

/* False if it is full. `number` counts the events so far. */
bool mtp_ring_push(struct mtp_ring *ring, const struct mtp_marker_event *event, size_t rows,
                   uint32_t *number);
/* The reader keeps its own `position`. With `writers_gone`, a slot that was claimed and never filled is
 * passed over. */
bool mtp_ring_pop(struct mtp_ring *ring, uint32_t *position, bool writers_gone, size_t rows,
                  struct mtp_marker_event *event);

#endif
