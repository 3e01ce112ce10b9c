/* Turns an agent's ring into lines. The measured program can write anything there, at any moment. */
#ifndef MTP_SAMPLING_AGENT_RECORDS_H
#define MTP_SAMPLING_AGENT_RECORDS_H

#include "agents/protocol.h"
#include "output/json.h"

#include <sys/types.h>

struct agent_reader {
    struct agent_ring *ring;
    pid_t pid;
    uint32_t tail, lost; /* our own copies */
    bool broken;
};

/* Writes the line of one record. False, with nothing written, if it is malformed. */
bool agent_record_write(struct json *json, pid_t pid, const void *record, size_t size);
/* Reads at most one ring's worth. With `last`, records that are still incomplete count as lost. */
void agent_ring_drain(struct agent_reader *reader, struct json *json, bool last);

#endif
