/* The lines of a recording, as docs/recording-format.md gives them. */
#ifndef MTP_CLI_RECORDING_H
#define MTP_CLI_RECORDING_H

#include "cli/json.h"
#include "cli/run.h"

/* Set `json.out` and `run`, and zero the rest. */
struct recording {
    struct json json;
    struct run *run;
    int write_errno; /* of the first write that failed; nothing is written after it */
    uint64_t sample_count;
    struct recorded_row {
        uint64_t state_hash; /* of its quality and note codes, as last written */
        uint64_t last_ns;
    } rows[MTP_MAX_ROWS];
};

/* Any line: these two, with its fields written to recording->json between them. */
void recording_line(struct recording *recording, const char *type);
void recording_end_line(struct recording *recording);
void recording_flush(struct recording *recording);

void recording_header(struct recording *recording);
/* The session's latest sample. `last` is true after its stop. */
void recording_sample(struct recording *recording, bool last);
/* An mtp_instance_fn, whose `user` is the recording. */
void recording_instance(const struct mtp_instance *instance, void *user);
void recording_end(struct recording *recording, const struct report *report);

#endif
