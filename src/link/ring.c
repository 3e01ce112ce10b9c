#include "link/ring.h"

#include <errno.h>
#include <string.h>

static unsigned char *place(const struct mtp_ring *ring, uint32_t position)
{
    return &ring->memory->bytes[position & (ring->size - 1)];
}

static _Atomic uint32_t *first_word(const struct mtp_ring *ring, uint32_t position)
{
    return (_Atomic uint32_t *)(void *)place(ring, position);
}

static uint32_t bytes_before_wrap(const struct mtp_ring *ring, uint32_t position, uint32_t size)
{
    return MTP_MIN(size, ring->size - (position & (ring->size - 1)));
}

static bool reserve(const struct mtp_ring *ring, uint32_t size, uint32_t *position, uint32_t *used)
{
    struct mtp_ring_memory *memory = ring->memory;
    for (;;) {
        /* The tail first, so that it cannot be ahead of the head that we see. */
        uint32_t tail = atomic_load(&memory->tail);
        *position = atomic_load(&memory->head);
        *used = *position - tail;
        if (*used > ring->size - size) {
            if (tail == atomic_load(&memory->tail))
                return false;
        } else if (atomic_compare_exchange_weak(&memory->head, position, *position + size)) {
            return true;
        }
    }
}

static inline uint32_t put(const struct mtp_ring *ring, uint32_t position, const void *data, uint32_t size)
{
    uint32_t first = bytes_before_wrap(ring, position, size);
    if (first < size) {
        memcpy(place(ring, position), data, first);
        memcpy(ring->memory->bytes, (const char *)data + first, size - first);
    } else if (size) {
        memcpy(place(ring, position), data, size);
    }
    return position + size;
}

int mtp_ring_write(const struct mtp_ring *ring, const struct mtp_record *record)
{
    size_t text_size = record->text ? strlen(record->text) + 1 : 0;
    uint64_t size = sizeof(struct mtp_record_header) + (uint64_t)record->value_count * sizeof(uint64_t) +
                    text_size + record->data_size;
    if (size > MTP_MIN(ring->size, MTP_MAX_RECORD))
        return -E2BIG;
    struct mtp_record_header header = {.size = (uint32_t)(size + 7) & ~7U,
                                       .kind = record->kind,
                                       .tid = (uint32_t)record->tid,
                                       .value_count = (uint32_t)record->value_count,
                                       .text_size = (uint32_t)text_size,
                                       .data_size = (uint32_t)record->data_size,
                                       .time_ns = record->time_ns};
    uint32_t start;
    uint32_t used;
    if (!reserve(ring, header.size, &start, &used))
        return -EAGAIN;
    /* The size goes first, so that the reader can step over a record whose writer died. */
    atomic_store_explicit(first_word(ring, start), header.size, memory_order_relaxed);
    uint32_t rest = offsetof(struct mtp_record_header, kind);
    uint32_t position = put(ring, start + rest, (char *)&header + rest, sizeof header - rest);
    position = put(ring, position, record->values, header.value_count * sizeof(uint64_t));
    position = put(ring, position, record->text, header.text_size);
    put(ring, position, record->data, header.data_size);
    atomic_store_explicit(first_word(ring, start), header.size | MTP_RECORD_COMPLETE, memory_order_release);
    return used < ring->size / 2 && used + header.size >= ring->size / 2 ? MTP_RING_HALF_FULL : 0;
}

/* A record is parsed from a copy, which the program cannot change meanwhile. */
static void take(struct mtp_ring *ring, uint32_t size, char *copy)
{
    uint32_t first = bytes_before_wrap(ring, ring->tail, size);
    memcpy(copy, place(ring, ring->tail), first);
    memcpy(copy + first, ring->memory->bytes, size - first);
    memset(place(ring, ring->tail), 0, first);
    memset(ring->memory->bytes, 0, size - first);
    ring->tail += size;
}

static bool parse(const uint64_t *copy, uint32_t size, struct mtp_record *record)
{
    struct mtp_record_header header;
    if (size < sizeof header)
        return false;
    memcpy(&header, copy, sizeof header);
    uint64_t values_size = (uint64_t)header.value_count * sizeof(uint64_t);
    if (header.kind >= MTP_RECORD_KINDS ||
        sizeof header + values_size + header.text_size + header.data_size > size)
        return false;
    const char *text = (const char *)copy + sizeof header + values_size;
    *record = (struct mtp_record){.kind = header.kind,
                                  .time_ns = header.time_ns,
                                  .values = copy + sizeof header / sizeof *copy,
                                  .value_count = header.value_count,
                                  .text = header.text_size ? text : "",
                                  .data = text + header.text_size,
                                  .data_size = header.data_size,
                                  .tid = (int32_t)header.tid};
    return !header.text_size || text[header.text_size - 1] == '\0';
}

enum mtp_ring_outcome mtp_ring_read(struct mtp_ring *ring, bool writers_gone, uint64_t *copy,
                                    struct mtp_record *record)
{
    uint32_t word = atomic_load_explicit(first_word(ring, ring->tail), memory_order_acquire);
    bool complete = word & MTP_RECORD_COMPLETE;
    if (!complete && atomic_load(&ring->memory->head) == ring->tail)
        return MTP_RING_EMPTY;
    if (!complete && !writers_gone)
        return MTP_RING_BUSY;
    uint32_t size = word & ~MTP_RECORD_COMPLETE;
    if (size == 0 || size % 8 || size > MTP_MIN(ring->size, MTP_MAX_RECORD))
        return MTP_RING_BROKEN;
    take(ring, size, (char *)copy);
    return complete && parse(copy, size, record) ? MTP_RING_RECORD : MTP_RING_SKIPPED;
}
