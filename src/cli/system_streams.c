#include "cli/system_streams.h"

#include "cli/signals.h"
#include "cpu/trial.h"
#include "os/clock.h"
#include "output/terminal.h"

#include <limits.h>
#include <string.h>

enum {
    MIB = 1 << 20,
    LEAST_BYTES = 256 * MIB,
    MOST_BYTES = 1024 * MIB,
    CACHE_MULTIPLE = 4,
    SMALLEST_BYTES = 2 * MIB,
};

/* Long beside the pauses of firmware that publishes counts. */
#define LARGE_STREAM_NS (400 * MTP_MILLISECOND)
#define SMALL_STREAM_NS (100 * MTP_MILLISECOND)
/* Of what a row counts during a stream. Beyond it, a change in the rest of the device could pass for another
 * unit. */
#define MOST_IDLE_SHARE 0.25

struct run {
    struct streams *streams;
    const struct mtp_topology *topology;
    struct mtp_array array;
    void (*pass)(void *array); /* NULL: stay idle */
    uint64_t least_ns;
    bool done;
    uint64_t streamed;
};

void streams_add_rows(struct streams *streams, struct mtp_session *session)
{
    for (size_t i = 0; i < mtp_session_source_count(session) && streams->row_count < MAX_STREAM_ROWS; i++) {
        struct stream_row *added = &streams->rows[streams->row_count++];
        *added =
            (struct stream_row){mtp_session_row_source(session, i)->rows, mtp_session_latest(session, i)};
        while (strcmp(added->row->name, added->figure->name) != 0)
            added->row++;
    }
}

static void stream_on_core(size_t cluster, int cpu, void *user)
{
    struct run *run = user;
    (void)cluster, (void)cpu;
    uint64_t end_ns = mtp_now_ns() + run->least_ns;
    run->done = true;
    if (!run->pass) {
        mtp_sleep_ns(run->least_ns);
        return;
    }
    do {
        run->pass(&run->array);
        run->streamed += run->array.bytes;
    } while (mtp_session_sample(run->streams->cpu) < end_ns);
}

/* The sessions begin on this thread, so that their polling threads are not tied to the core that streams. */
static int measure(struct run *run, void (*pass)(void *array), uint64_t least_ns)
{
    struct mtp_error err;
    run->pass = pass;
    run->least_ns = least_ns;
    run->streamed = 0;
    run->done = false;
    if (mtp_session_begin(run->streams->system, &err))
        return complain_of(&err);
    int rc = mtp_session_begin(run->streams->cpu, &err);
    for (size_t cluster = run->topology->cluster_count; rc == 0 && !run->done && cluster-- > 0;)
        mtp_run_trials(run->topology, 1U << cluster, stream_on_core, run);
    if (rc == 0)
        mtp_session_end(run->streams->cpu);
    mtp_session_end(run->streams->system);
    if (!run->done)
        return rc ? complain_of(&err) : complain(EXIT_OUR_FAULT, "no thread could be kept on one core");
    signals_wait(NULL, 0, 0);
    int stop = signals_take_stop().number;
    return stop ? 128 + stop : 0;
}

static void take_idle_rate(struct stream_row *row)
{
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        row->idle_bytes_per_ns[direction] =
            (double)row->figure->bytes[direction] / (double)MTP_MAX(row->figure->duration_ns, 1);
}

static void take_ratio(struct stream_row *row, enum stream stream, uint64_t streamed)
{
    const struct mtp_figure *figure = row->figure;
    enum mtp_direction direction = stream == STREAM_WRITE ? MTP_WRITE : MTP_READ;
    if (!mtp_is_known(figure->doubts[MTP_READ]))
        direction = MTP_TOTAL;
    double counted = (double)figure->bytes[direction];
    double idle =
        stream < STREAM_FIRST_SMALL ? row->idle_bytes_per_ns[direction] * (double)figure->duration_ns : 0;
    /* Lost counts would make a unit seem larger than it is. */
    unsigned unusable = MTP_DOUBT_UNKNOWN | (row->row->unit.key ? MTP_DOUBT_LOW : 0);
    row->ratios[stream] =
        figure->doubts[direction] & unusable ? -1 : MTP_MAX(0, counted - idle) / (double)streamed;
    row->drowned |= idle > counted * MOST_IDLE_SHARE;
}

int streams_run(struct streams *streams, const struct mtp_topology *topology)
{
    struct mtp_array whole;
    uint64_t wanted =
        CACHE_MULTIPLE * mtp_cache_bytes(mtp_cpuset_next(&topology->present, 0), 1, UINT_MAX) / MIB * MIB;
    if (!mtp_array_map(&whole, (size_t)MTP_MIN(MTP_MAX(wanted, LEAST_BYTES), MOST_BYTES)))
        return complain(EXIT_OUR_FAULT, "there is not enough memory to stream through");
    struct run run = {streams, topology, whole};
    /* The first pass is mostly the kernel's, which clears each page. */
    int status = measure(&run, mtp_write_pass, 0);
    if (status == 0)
        status = measure(&run, NULL, LARGE_STREAM_NS);
    for (size_t i = 0; i < streams->row_count; i++)
        take_idle_rate(&streams->rows[i]);
    for (enum stream stream = 0; status == 0 && stream < STREAMS; stream++) {
        bool small = stream >= STREAM_FIRST_SMALL;
        if (small)
            run.array.bytes = (size_t)SMALLEST_BYTES << (stream - STREAM_FIRST_SMALL);
        status = measure(&run, stream == STREAM_WRITE ? mtp_write_pass : mtp_read_pass,
                         small ? SMALL_STREAM_NS : LARGE_STREAM_NS);
        streams->bytes[stream] = run.streamed;
        for (size_t i = 0; status == 0 && i < streams->row_count; i++)
            take_ratio(&streams->rows[i], stream, run.streamed);
    }
    mtp_array_unmap(&whole);
    return status;
}
