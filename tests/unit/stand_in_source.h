/* A registry of one source that the test drives. Defining it here keeps the real one out of the link. */
#ifndef MTP_TESTS_STAND_IN_SOURCE_H
#define MTP_TESTS_STAND_IN_SOURCE_H

#include "sources/source.h"

#include <stdatomic.h>

static struct {
    _Atomic uint64_t bytes_read, reads;
    _Atomic int opens, closes;
    _Atomic bool fails, loses_counts;
    uint64_t poll_ns;
} stand_in;

static int open_stand_in(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    (void)request;
    (void)err;
    stand_in.opens++;
    mtp_source_add_row(source, "mali", "gpu_bus", "system");
    source->poll_ns = stand_in.poll_ns;
    return 0;
}

static int read_stand_in(struct mtp_source *source, struct mtp_error *err)
{
    stand_in.reads++;
    if (stand_in.fails)
        return mtp_fail(err, MTP_E_IO, "the stand-in failed");
    struct mtp_row *row = &source->rows[0];
    mtp_add_bytes(row->totals.bytes, MTP_READ, stand_in.bytes_read - row->totals.bytes[MTP_READ]);
    if (atomic_exchange(&stand_in.loses_counts, false))
        mtp_row_incident(row, MTP_NOTE_COUNTER_RESET, MTP_ON_ALL, "reset");
    return 0;
}

static void close_stand_in(struct mtp_source *source)
{
    (void)source;
    stand_in.closes++;
}

static const struct mtp_source_ops stand_in_ops = {
    .name = "mali", .engine = "gpu", .open = open_stand_in, .read = read_stand_in, .close = close_stand_in};
const struct mtp_source_ops *const mtp_sources[] = {&stand_in_ops, NULL};

#endif
