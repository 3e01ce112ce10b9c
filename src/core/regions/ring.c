#include "core/regions/ring.h"

#include <string.h>

/* Only the bytes in use, since whatever a marker touches is traffic too. */
static void copy_event(struct mtp_marker_event *to, const struct mtp_marker_event *from, size_t rows)
{
    memcpy(to, from, offsetof(struct mtp_marker_event, levels) + rows * sizeof from->levels[0]);
    size_t length = MTP_MIN(to->name_length, MTP_MAX_REGION_NAME);
    memcpy(to->name, from->name, length);
    to->name[length] = '\0';
}

bool mtp_ring_push(struct mtp_ring *ring, const struct mtp_marker_event *event, size_t rows, uint32_t *number)
{
    uint32_t claim;
    do {
        uint32_t consumed = atomic_load_explicit(&ring->consumed, memory_order_acquire);
        claim = atomic_load_explicit(&ring->claimed, memory_order_relaxed);
        if (claim - consumed >= MTP_RING_SLOTS)
            return false;
    } while (!atomic_compare_exchange_weak(&ring->claimed, &claim, claim + 1));
    struct mtp_ring_slot *slot = &ring->slots[claim % MTP_RING_SLOTS];
    copy_event(&slot->event, event, rows);
    *number = claim + 1;
    atomic_store_explicit(&slot->filled, *number, memory_order_release);
    return true;
}

bool mtp_ring_pop(struct mtp_ring *ring, uint32_t *position, bool writers_gone, size_t rows,
                  struct mtp_marker_event *event)
{
    uint32_t unread = writers_gone ? atomic_load(&ring->claimed) - *position : 1;
    for (uint32_t at = *position; at - *position < MTP_MIN(unread, MTP_RING_SLOTS); at++) {
        const struct mtp_ring_slot *slot = &ring->slots[at % MTP_RING_SLOTS];
        if (atomic_load_explicit(&slot->filled, memory_order_acquire) != at + 1)
            continue;
        copy_event(event, &slot->event, rows);
        event->name_length = (uint32_t)strlen(event->name);
        *position = at + 1;
        atomic_store_explicit(&ring->consumed, *position, memory_order_release);
        return true;
    }
    return false;
}
