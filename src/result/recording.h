/* The lines of a recording, as docs/recording-format.md gives them. */
#ifndef MTP_RESULT_RECORDING_H
#define MTP_RESULT_RECORDING_H

#include "output/json.h"
#include "result/result.h"

#define RECORDING_QUEUE_LENGTH 512 /* more than the ticks between two flushes */

/* One source's entry in a line. */
struct recorded_totals {
    uint64_t bytes[MTP_DIRECTIONS];
    uint8_t doubts[MTP_DIRECTIONS];
    bool present;
};

/* Set `json.out` and `measurement`, and zero the rest. */
struct recording {
    struct json json;
    struct measurement *measurement;
    int write_errno; /* of the first write that failed; nothing is written after it */
    size_t row_count, unflushed_lines, warnings_written;
    bool has_events;
    struct recorded_row {
        uint64_t state_hash; /* of its quality and note codes, as last written */
        uint64_t last_ns, incidents_until_ns;
        struct mtp_note_set explained; /* codes that a `quality` line has had */
    } * rows;
    /* Samples wait to be written together, since each wake-up finds the code for that out of the cache. */
    size_t queued;
    uint64_t queued_ns[RECORDING_QUEUE_LENGTH];
    struct recorded_totals *queue; /* `row_count` for each sample */
};

/* Once the session is open. False when out of memory. */
bool recording_prepare(struct recording *recording);
void recording_free(struct recording *recording);

/* Any line: these two, with its fields written to recording->json between them. */
void recording_line(struct recording *recording, const char *type);
void recording_end_line(struct recording *recording);
void recording_flush(struct recording *recording);
/* Whether so much has been written that it may reach the file before the next flush. */
bool recording_may_spill(const struct recording *recording);

void recording_header(struct recording *recording, uint64_t interval_ns);
/* The warnings that have arisen since it was last called. */
void recording_warnings(struct recording *recording);
enum sample_kind {
    SAMPLE_FAST, /* it may not have found the sources' incidents */
    SAMPLE_THOROUGH,
    SAMPLE_LAST, /* after the session's stop */
};

/* The session's latest sample, which was taken at `time_ns`. */
void recording_sample(struct recording *recording, uint64_t time_ns, enum sample_kind kind);
/* For a region table's on_instance, whose `user` is the recording. */
void recording_instance(const struct mtp_instance *instance, void *user);
void recording_end(struct recording *recording, const struct report *report);

#endif
