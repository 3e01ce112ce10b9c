/* Rows from a counter file: the one reader of them all. */
#ifndef MTP_SOURCES_DRAM_FILE_METER_H
#define MTP_SOURCES_DRAM_FILE_METER_H

#include "os/drivers.h"
#include "sources/dram/counter_file.h"
#include "sources/dram/pulse.h"

struct mtp_file_meter {
    const struct mtp_counter_file *file;
    struct mtp_device_path folder; /* "" if the file's name is a whole path */
    bool running;
    struct mtp_file_reading last;
    uint64_t counts[MTP_MAX_FILE_ROWS][2]; /* since the start */
    uint64_t read_ns;                      /* on the clock that stops in a suspend */
    unsigned updates;                      /* readings that differed from the one before */
    struct mtp_pulse pulse;
};

/* Whether the device has the file. It is not read. */
bool mtp_file_meter_find(struct mtp_file_meter *meter, const struct mtp_counter_file *file);
/* Reads and parses it, and counts nothing. MTP_E_INVALID if it is garbled. */
int mtp_file_meter_peek(const struct mtp_file_meter *meter, struct mtp_file_reading *reading,
                        struct mtp_error *err);
/* Adds the file's first `row_count` rows to a source that has none, and starts counting. `look_only` is the
 * request's. */
int mtp_file_meter_start(struct mtp_file_meter *meter, struct mtp_source *source, size_t row_count,
                         bool look_only, struct mtp_error *err);
int mtp_file_meter_read(struct mtp_file_meter *meter, struct mtp_source *source, struct mtp_error *err);
/* Waits until a late file has all that happened before the call. */
void mtp_file_meter_settle(struct mtp_file_meter *meter, struct mtp_source *source);

#endif
