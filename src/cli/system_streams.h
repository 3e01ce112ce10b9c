/* What each row of a session makes of streams of known size. */
#ifndef MTP_CLI_SYSTEM_STREAMS_H
#define MTP_CLI_SYSTEM_STREAMS_H

#include "core/session.h"
#include "cpu/topology.h"

#define MAX_STREAM_ROWS 16

/* Large ones, and then reads of arrays of 2, 4, 8 and 16 MiB, one of which a system cache may hold. */
enum stream {
    STREAM_READ,
    STREAM_WRITE,
    STREAM_FIRST_SMALL,
    STREAMS = STREAM_FIRST_SMALL + 4,
};

struct stream_row {
    const struct mtp_row *row;
    const struct mtp_figure *figure; /* of the latest stream */
    /* Counted over streamed; negative if there is no whole figure. It is of the stream's own direction, or of
     * both for a row that cannot tell them apart. What the idle device moves is taken off the large streams.
     */
    double ratios[STREAMS];
    double idle_bytes_per_ns[MTP_DIRECTIONS];
    bool drowned; /* by what the idle device moves */
};

struct streams {
    /* Apart, so that the core that streams reads only its own counters. */
    struct mtp_session *cpu, *system;
    struct stream_row rows[MAX_STREAM_ROWS];
    size_t row_count;
    uint64_t bytes[STREAMS];
};

void streams_add_rows(struct streams *streams, struct mtp_session *session);
/* Returns 0, or an exit status after a complaint or a signal. */
int streams_run(struct streams *streams, const struct mtp_topology *topology);

#endif
