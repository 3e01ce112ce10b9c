#include "link/version1.h"

#include "link/kernel.h"
#include "os/file.h"
#include "os/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* The layouts and numbers in this part are released, and cannot change. */
enum {
    SLOTS = 1024,
    REQUEST_READING = 'r',
};

struct welcome {
    uint32_t version, row_count, served_rows, no_direct_rows[3], under_model;
};

struct reply {
    uint32_t read_rows, unused;
    uint64_t ticket, other_bytes[23];
};

struct event {
    uint64_t before_ns, after_ns;
    int32_t pid, tid;
    uint32_t ends, begins, read_rows, name_length;
    uint64_t ticket, other_totals[47];
    char name[256];
};

struct ring {
    _Atomic uint32_t claimed, dropped;
    char padding[56];
    _Atomic uint32_t consumed;
    char more_padding[60];
    struct slot {
        _Atomic uint32_t filled; /* the claim's number + 1, once the event is whole */
        uint32_t unused;
        struct event event;
    } slots[SLOTS];
};

_Static_assert(sizeof(struct event) == 680 && sizeof(struct reply) == 200, "version 1 of the link");

enum {
    KEPT_READINGS = 256 /* one for each thread that is between its request and its marker */
};

struct mtp_version1 {
    const struct mtp_link_totals *totals;
    struct ring *ring;
    uint32_t position;
    uint64_t tickets;
    uint64_t readings[];
};

static uint64_t *reading_of(struct mtp_version1 *link, uint64_t ticket)
{
    return link->readings + ticket % KEPT_READINGS * link->totals->welcome.total_count;
}

struct mtp_version1 *mtp_version1_welcome(int socket, const struct mtp_link_totals *totals)
{
    size_t words = KEPT_READINGS * (size_t)totals->welcome.total_count;
    struct mtp_version1 *link = calloc(1, sizeof *link + words * sizeof link->readings[0]);
    if (!link)
        return NULL;
    link->totals = totals;
    struct welcome welcome = {1, 1, 1, .under_model = totals->welcome.under_model};
    int fd = (int)syscall(SYS_memfd_create, "memtraffic-link", MTP_MEMFD_CLOEXEC_AND_SEALING);
    bool welcomed = fd >= 0 && ftruncate(fd, sizeof *link->ring) == 0 &&
                    fcntl(fd, MTP_ADD_SEALS, MTP_SEAL_SHRINK) == 0 &&
                    (link->ring = mtp_kernel_map(sizeof *link->ring, fd)) &&
                    mtp_socket_send(socket, &welcome, sizeof welcome, fd, 0) == 0;
    mtp_close(&fd);
    if (welcomed)
        return link;
    mtp_version1_close(link);
    return NULL;
}

int mtp_version1_answer(struct mtp_version1 *link, int socket)
{
    char request;
    int rc = mtp_socket_receive(socket, &request, 1, MSG_DONTWAIT);
    if (rc || request != REQUEST_READING)
        return rc == -EAGAIN ? 0 : rc == -ECONNRESET ? -EPIPE : rc;
    struct reply reply = {.read_rows = 1, .ticket = ++link->tickets};
    uint64_t *reading = reading_of(link, reply.ticket);
    memset(reading, 0xff, link->totals->welcome.total_count * sizeof *reading);
    link->totals->read(link->totals->user, MTP_READS_ASKED | MTP_READS_PERF, reading);
    return mtp_socket_send(socket, &reply, sizeof reply, -1, MSG_DONTWAIT);
}

static void translate(struct mtp_version1 *link, const struct event *event, uint64_t *copy,
                      struct mtp_record *record)
{
    size_t count = link->totals->welcome.total_count;
    struct mtp_marker *marker = (struct mtp_marker *)copy;
    *marker =
        (struct mtp_marker){event->before_ns, event->after_ns, 0, event->ends, event->begins, 0, event->tid};
    if (event->read_rows && link->tickets - event->ticket < MTP_MIN(link->tickets, KEPT_READINGS))
        memcpy(marker->totals, reading_of(link, event->ticket), count * sizeof *copy);
    else
        memset(marker->totals, 0xff, count * sizeof *copy);
    char *name = (char *)(marker->totals + count);
    memcpy(name, event->name, sizeof event->name);
    name[sizeof event->name - 1] = '\0';
    *record = (struct mtp_record){.kind = MTP_RECORD_MARKER,
                                  .values = copy,
                                  .value_count = MTP_MARKER_WORDS + count,
                                  .text = name,
                                  .tid = event->tid};
}

enum mtp_ring_outcome mtp_version1_read(struct mtp_version1 *link, bool writers_gone, uint64_t *copy,
                                        struct mtp_record *record)
{
    uint32_t unread = link->ring->claimed - link->position;
    if (unread == 0 || unread > SLOTS)
        return unread ? MTP_RING_BROKEN : MTP_RING_EMPTY;
    const struct slot *slot = &link->ring->slots[link->position % SLOTS];
    bool whole = slot->filled == link->position + 1;
    if (!whole && !writers_gone)
        return MTP_RING_BUSY;
    struct event event = slot->event;
    link->ring->consumed = ++link->position;
    translate(link, &event, copy, record);
    return whole ? MTP_RING_RECORD : MTP_RING_SKIPPED;
}

uint32_t mtp_version1_lost(const struct mtp_version1 *link)
{
    return link->ring->dropped;
}

void mtp_version1_close(struct mtp_version1 *link)
{
    if (link && link->ring)
        munmap(link->ring, sizeof *link->ring);
    free(link);
}
