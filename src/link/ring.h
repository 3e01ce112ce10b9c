/* Records on their way from a process's threads to memtraffic, which trusts none of it. Nothing here waits,
 * locks or allocates. */
#ifndef MTP_LINK_RING_H
#define MTP_LINK_RING_H

#include "link/protocol.h"

enum {
    MTP_RING_LEAST_BYTES = 4 << 10,
    MTP_RING_MOST_BYTES = 8 << 20,
    MTP_MAX_RECORD = 1 << 20,
};

/* A record, as its writer gives it and its reader gets it. */
struct mtp_record {
    enum mtp_record_kind kind;
    uint64_t time_ns; /* on mtp_now_ns()'s clock */
    const uint64_t *values;
    size_t value_count;
    const char *text; /* or NULL */
    const void *data;
    size_t data_size;
    int32_t tid;
};

/* Set in a record's first word once the rest is written. Sizes are multiples of 8, so the bit is free. */
#define MTP_RECORD_COMPLETE 1U

/* In the ring the values follow, then the text with its terminator, the data, and padding. It may wrap. */
struct mtp_record_header {
    uint32_t size, kind;
    uint32_t tid, value_count, text_size, data_size;
    uint64_t time_ns;
};

/* All zero is empty. `head` and `tail` count bytes and wrap; the reader zeroes what it has read. */
struct mtp_ring_memory {
    _Alignas(64) _Atomic uint32_t head;
    _Atomic uint32_t lost; /* records that a writer gave up on */
    _Alignas(64) _Atomic uint32_t tail;
    _Atomic uint32_t closed; /* nobody reads any more */
    _Alignas(64) unsigned char bytes[];
};

/* One end's own view, which the other cannot change. */
struct mtp_ring {
    struct mtp_ring_memory *memory;
    uint32_t size; /* of `bytes`: a power of two */
    uint32_t tail; /* the reader's */
};

enum {
    MTP_RING_HALF_FULL = 1 /* this record made it so, and the reader should be woken */
};

/* 0 or MTP_RING_HALF_FULL; -EAGAIN while it is full, or -E2BIG. */
int mtp_ring_write(const struct mtp_ring *ring, const struct mtp_record *record);

enum mtp_ring_outcome {
    MTP_RING_RECORD,
    MTP_RING_EMPTY,
    MTP_RING_BUSY,    /* the next record is still being written */
    MTP_RING_SKIPPED, /* one record was malformed or never completed */
    MTP_RING_BROKEN,  /* nothing more can be read */
};

/* The record points into `copy`, which has MTP_MAX_RECORD bytes. With `writers_gone` it is never busy.
 * Writers get the room back at mtp_ring_release. */
enum mtp_ring_outcome mtp_ring_read(struct mtp_ring *ring, bool writers_gone, uint64_t *copy,
                                    struct mtp_record *record);

static inline void mtp_ring_release(const struct mtp_ring *ring)
{
    atomic_store(&ring->memory->tail, ring->tail);
}

#endif
