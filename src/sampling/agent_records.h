/* Turns what allocation recorders send over the link into lines. */
#ifndef MTP_SAMPLING_AGENT_RECORDS_H
#define MTP_SAMPLING_AGENT_RECORDS_H

#include "link/ring.h"

#include <sys/types.h>

/* Writes one record's line to `json`, which is a struct json; or a `lost` line, if it is malformed. */
void agent_record_write(void *json, pid_t pid, const struct mtp_record *record);

#endif
