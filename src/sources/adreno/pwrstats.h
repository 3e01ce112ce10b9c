/* The adreno row from the kgsl_pwrstats tracepoint, for when the perfcounter switch is off. */
#ifndef MTP_SOURCES_ADRENO_PWRSTATS_H
#define MTP_SOURCES_ADRENO_PWRSTATS_H

#include "os/tracefs.h"
#include "sources/source.h"

struct mtp_adreno_pwrstats {
    struct mtp_trace *trace; /* NULL unless it is in use */
    struct mtp_row *row;
    unsigned beat_bytes;
    uint64_t event_ns; /* of the latest event, or 0 */
};

int mtp_adreno_pwrstats_open(struct mtp_adreno_pwrstats *stats, struct mtp_row *row, unsigned beat_bytes,
                             struct mtp_error *err);
int mtp_adreno_pwrstats_read(struct mtp_adreno_pwrstats *stats, struct mtp_error *err);
void mtp_adreno_pwrstats_settle(struct mtp_adreno_pwrstats *stats, uint64_t stop_ns);

#endif
