/* What a measured process and memtraffic say to each other. It crosses between word sizes, and a program may
 * hold a library older than the memtraffic that runs it: a change here needs a new version, and an adapter
 * like version1.c for the old one.
 *
 * The process makes a ring, sends it with a hello, and closes the socket. From then on it only writes
 * records, which outlive it. One that marks regions first waits for a welcome, which brings the exchange and
 * the descriptors that it is to read for itself. */
#ifndef MTP_LINK_PROTOCOL_H
#define MTP_LINK_PROTOCOL_H

#include "os/base.h"
#include "os/clock.h"
#include "os/direction.h"

#include <stdatomic.h>
#include <string.h>

/* Holds the address: the socket's name, a colon or a slash, and the key. */
#define MTP_LINK_VARIABLE "MEMTRAFFIC_SOCKET"

enum {
    MTP_LINK_VERSION = 2,
    MTP_LINK_ADDRESS_SIZE = 96,
    MTP_LINK_MAX_TOTALS = 8192,
    MTP_LINK_MAX_GROUPS = 1024,
    MTP_MAX_DIRECT_MEMBERS = 6,
    MTP_MAX_KGSL_COUNTERS = 8,
};

/* While a process marks regions, memtraffic reads the sources and the rings this often. */
#define MTP_LINK_PERIOD_NS (20 * MTP_MILLISECOND)

/* Old C libraries lack these names. */
enum {
    MTP_MEMFD_CLOEXEC_AND_SEALING = 3,
    MTP_ADD_SEALS = 1033,
    MTP_GET_SEALS = 1034,
    MTP_SEAL_SHRINK = 2,
};

/* It carries the ring's descriptor. Without one it says that the process could not link. */
struct mtp_link_hello {
    /* Every version starts with these two. */
    uint32_t version;
    char key[32]; /* anyone can see the socket's name, but only the command its environment */

    uint32_t wants_welcome;
    int32_t pid; /* as the process sees it, which differs in a PID namespace */
    uint32_t unused;
    /* A time namespace moves the first clock and leaves the second, which is read on either side of it. */
    uint64_t boottime_ns, realtime_ns[2];
    char runtime[16]; /* of an allocation recorder: "native", "hotspot" or "art" */
};

/* docs/recording-format.md explains the values of each kind that becomes a line. */
enum mtp_record_kind {
    MTP_RECORD_MARKER,      /* a struct mtp_marker; text: the region's name */
    MTP_RECORD_THREAD,      /* this thread is about to mark, from inside a PID namespace */
    MTP_RECORD_JOINED,      /* made by the server from a hello; text: the runtime */
    MTP_RECORD_LOST,        /* made by the server: count, or 0 if that is unknown */
    MTP_RECORD_ALLOC,       /* address, size, weight, return addresses... */
    MTP_RECORD_FREE,        /* address */
    MTP_RECORD_MMAP,        /* address, size, weight, return addresses... */
    MTP_RECORD_MUNMAP,      /* address, size */
    MTP_RECORD_NAME,        /* id, line; text: the name; data: the source file */
    MTP_RECORD_OBJECT,      /* id, address, size, weight, the class's name id, the frames' name ids... */
    MTP_RECORD_MOVE,        /* id, address, since */
    MTP_RECORD_OBJECT_FREE, /* id */
    MTP_RECORD_CODE,        /* address, size, pairs of offset and name id...; text: name; data: the code */
    MTP_RECORD_CODE_FREE,   /* address */
    MTP_RECORD_GC,          /* t0 */
    MTP_RECORD_NOTE,        /* text: for the report's reader */
    MTP_RECORD_RANGE,       /* address, size; text: its name */
    MTP_RECORD_BREAKPOINT,  /* where a thread stops, its detour, that one's size; tid: the traced process */
    MTP_RECORD_KINDS,
};

/* A session's list of totals starts with these, for each row in turn. */
enum mtp_row_total {
    /* The first three are the bytes, by enum mtp_direction. */
    MTP_ROW_COUNTED_NS = MTP_DIRECTIONS,
    /* Reading several groups takes time, so the time that was due is known only to lie between two values. */
    MTP_ROW_LEAST_DUE_NS,
    MTP_ROW_MOST_DUE_NS,
    /* The source's incidents up to this time are behind these totals. 0: straight from the perf groups, so
     * not yet scaled for multiplexing. */
    MTP_ROW_AS_OF_NS,
    MTP_ROW_TOTALS,
};

/* In place of a total that could not be read. */
#define MTP_NO_READING UINT64_MAX

struct mtp_marker {
    uint64_t before_ns, after_ns; /* around the reads */
    uint64_t thread;              /* set by the reader: tells apart all threads of all links */
    /* An instance's serial number in its thread, or 0. Both are 0 for a begin that was refused. */
    uint32_t ends, begins;
    int32_t pid, tid; /* the pid is 0 unless the sender speaks for another process */
    uint64_t totals[];
};

#define MTP_MARKER_WORDS (sizeof(struct mtp_marker) / sizeof(uint64_t))

/* A perf group that a marker reads for itself. */
struct mtp_direct_group {
    int32_t fd;
    uint32_t member_count;
    /* Neighbours with the same number follow one task across CPUs. CPU-wide groups each have their own. */
    uint32_t task;
    struct mtp_direct_member {
        uint8_t row, direction;
        uint16_t bytes_per_count; /* 0: ignore this member */
    } members[MTP_MAX_DIRECT_MEMBERS];
};

/* An Adreno's bus counters, which a marker reads for itself too. They can wrap or be cleared, so it only adds
 * their rise since memtraffic's last reading, and asks whenever that looks wrong. */
struct mtp_direct_kgsl {
    int32_t fd;
    uint32_t group, count;
    struct mtp_direct_countable {
        uint32_t countable;
        uint16_t direction, bytes_per_count;
    } countables[MTP_MAX_KGSL_COUNTERS];
};

/* How a marker comes by its totals. It carries the exchange's descriptor. Then each perf group follows with
 * its own, and last the KGSL device's if it has countables. */
struct mtp_link_welcome {
    uint32_t total_count;
    uint32_t must_ask;    /* some totals only memtraffic can read */
    uint32_t under_model; /* which must write out its counts first */
    uint32_t first_perf_row, perf_row_count, group_count;
    uint32_t kgsl_row;
    struct mtp_direct_kgsl kgsl;
};

/* memtraffic's last reading of those counters, which it renews at every read. */
struct mtp_kgsl_baseline {
    _Atomic uint32_t published; /* its low bit is the copy that is whole */
    uint32_t unused;
    struct mtp_kgsl_totals {
        uint64_t row[MTP_ROW_TOTALS], values[MTP_MAX_KGSL_COUNTERS];
    } copies[2];
};

/* Shared by memtraffic and all marked processes, which keep it across a fork. A marker asks for a reading
 * here, with no lock and no descriptor. Totals only rise, so any reading that began after it asked will do.
 */
struct mtp_link_exchange {
    _Atomic uint32_t asked, answered; /* futexes */
    _Atomic uint32_t published;       /* its low bit is the reading that is whole */
    _Atomic uint32_t wants_perf;      /* some process has lost the groups' descriptors */
    _Atomic uint32_t perf_outdated;   /* the groups that were handed out have stopped counting */
    _Atomic uint32_t lost;            /* markers that reached no ring */
    struct mtp_kgsl_baseline kgsl;
    uint64_t readings[]; /* two copies of the totals */
};

/* Writes the copy that is not whole, and makes it the one that is. There is one writer at a time. */
static inline void mtp_link_publish(_Atomic uint32_t *published, void *copies, const void *value, size_t size)
{
    uint32_t next = *published + 1;
    atomic_thread_fence(memory_order_release);
    memcpy((char *)copies + (next & 1) * size, value, size);
    *published = next;
}

/* Whether what was copied since `published` had this value is whole. */
static inline bool mtp_link_copy_holds(_Atomic uint32_t *published, uint32_t value)
{
    atomic_thread_fence(memory_order_acquire);
    return *published == value;
}

static inline size_t mtp_link_exchange_size(const struct mtp_link_welcome *welcome)
{
    return sizeof(struct mtp_link_exchange) + 2 * welcome->total_count * sizeof(uint64_t);
}

_Static_assert(sizeof(struct mtp_link_hello) == 88 && sizeof(struct mtp_link_welcome) == 104 &&
                   sizeof(struct mtp_direct_group) == 36 && sizeof(struct mtp_marker) == 40,
               "these layouts are version 2 of the link");

#endif
