/* What an agent inside the measured program hands to memtraffic.
 *
 * The agent makes a ring in sealed shared memory, sends its descriptor over a socket, and closes both. From
 * then on there is nothing to wait for and no descriptor to lose, and what was written outlives the program.
 */
#ifndef MTP_AGENTS_PROTOCOL_H
#define MTP_AGENTS_PROTOCOL_H

#include <stdatomic.h>
#include <stdint.h>

/* Holds the address, "SOCKET/KEY", for a launched program. It has no comma, colon, space or equals sign. */
#define AGENT_ADDRESS_VARIABLE "MEMTRAFFIC_AGENT"
/* Holds the size from which every block is recorded. */
#define AGENT_LARGE_VARIABLE "MEMTRAFFIC_AGENT_LARGE"

enum {
    AGENT_VERSION = 1,
    AGENT_ADDRESS_SIZE = 64,
    AGENT_RING_BYTES = 8 << 20,
    AGENT_MAX_RECORD = 1 << 20,
    AGENT_DEFAULT_LARGE = 64 << 10,
    AGENT_SAMPLE_BYTES = 512 << 10, /* smaller blocks are sampled, one in this many bytes on average */
};

/* Old C libraries lack these names. */
enum {
    AGENT_ADD_SEALS = 1033,
    AGENT_GET_SEALS = 1034,
    AGENT_SEAL_SHRINK = 2,
};

struct agent_hello {
    uint32_t version, unused;
    uint64_t time_ns;
    char address[AGENT_ADDRESS_SIZE]; /* anyone can see the socket's name, but not the key */
    char runtime[16];                 /* "native", "hotspot" or "art" */
};

/* Each kind becomes a line of docs/attribution.md, which explains the values. */
enum agent_kind {
    AGENT_ALLOC,       /* address, size, weight, return addresses... */
    AGENT_FREE,        /* address */
    AGENT_MMAP,        /* address, size, return addresses... */
    AGENT_MUNMAP,      /* address, size */
    AGENT_NAME,        /* id, line; text: the name; data: the source file */
    AGENT_OBJECT,      /* id, address, size, weight, the class's name id, the frames' name ids... */
    AGENT_MOVE,        /* id, address, since */
    AGENT_OBJECT_FREE, /* id */
    AGENT_CODE,        /* address, size, pairs of offset and name id...; text: the name; data: the code */
    AGENT_CODE_FREE,   /* address */
    AGENT_GC,          /* t0 */
    AGENT_NOTE,        /* text: for the report's reader */
    AGENT_KINDS,
};

/* Set in a record's first word once the rest is written. Sizes are multiples of 8, so the bit is free. */
#define AGENT_COMPLETE 1U

/* Followed by the 64-bit values, the text without a terminator, the data, and padding. It may wrap around. */
struct agent_record {
    uint32_t size, kind;
    uint32_t tid, value_count, text_size, data_size;
    uint64_t time_ns;
};

/* Many writers, one reader. `head` and `tail` count bytes and wrap; the reader zeroes what it has read. */
struct agent_ring {
    _Alignas(64) _Atomic uint32_t head;
    _Atomic uint32_t lost;
    _Alignas(64) _Atomic uint32_t tail;
    _Atomic uint32_t closed; /* the recording is over */
    _Alignas(64) unsigned char bytes[AGENT_RING_BYTES];
};

static inline _Atomic uint32_t *agent_first_word(struct agent_ring *ring, uint32_t position)
{
    return (_Atomic uint32_t *)(void *)&ring->bytes[position % AGENT_RING_BYTES];
}

/* How many of `size` bytes at `position` lie before the ring's end. */
static inline uint32_t agent_before_wrap(uint32_t position, uint32_t size)
{
    uint32_t room = AGENT_RING_BYTES - position % AGENT_RING_BYTES;
    return size < room ? size : room;
}

#endif
