/* Counters that a vendor's driver prints in a text file. */
#ifndef MTP_SOURCES_DRAM_COUNTER_FILE_H
#define MTP_SOURCES_DRAM_COUNTER_FILE_H

#include "sources/source.h"

#define MTP_MAX_FILE_ROWS 4
#define MTP_SWPM_PATH "/proc/swpm/swpm_sp_ddr_idx"

struct mtp_file_reading {
    uint64_t counts[MTP_MAX_FILE_ROWS][2]; /* read and written; a row that has no split has only the first */
    size_t row_count;                      /* 0: the driver has nothing to give */
    uint64_t ticks;                        /* something that rises as long as the counters run */
    uint64_t start_ns, end_ns;             /* of the counts, if the driver says */
};

struct mtp_counter_file {
    const char *driver; /* a platform driver whose device has the file, or NULL if `name` is a whole path */
    const char *name;
    /* Cuts up `text`. False if it is garbled. */
    bool (*parse)(char *text, struct mtp_file_reading *reading);
    bool clears; /* it gives the counts since anybody last read it */
    bool late;   /* it gives what firmware last published, at a pace of its own */
    uint64_t poll_ns;
    uint64_t wrap_ns;     /* unread for this long, the hardware's counters may wrap; 0 if they cannot */
    const char *guess;    /* why the rows' `bytes` are one, or NULL */
    const char *estimate; /* why the figures are estimates whatever the unit, or NULL */
    struct mtp_file_row {
        const char *name, *engine, *point, *method;
        const char *unit_key;
        unsigned bytes; /* for each count */
        bool split;
    } rows[MTP_MAX_FILE_ROWS];
};

extern const struct mtp_counter_file mtp_swpm_file, mtp_wow_file, mtp_wow_profile_file, mtp_llcc_file;

#endif
