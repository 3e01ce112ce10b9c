/* What memtraffic tells the allocation recorders that it loads into a program. */
#ifndef MTP_AGENTS_SETTINGS_H
#define MTP_AGENTS_SETTINGS_H

#include "link/protocol.h"

/* Holds the link's address. It is not the markers' variable, which a `stat` inside the recording sets anew.
 */
#define AGENT_ADDRESS_VARIABLE "MEMTRAFFIC_AGENT"
/* Holds the size from which every block is recorded. */
#define AGENT_LARGE_VARIABLE "MEMTRAFFIC_AGENT_LARGE"

enum {
    AGENT_DEFAULT_LARGE = 64 << 10,
    AGENT_SAMPLE_BYTES = 512 << 10, /* smaller blocks are sampled, one in this many bytes on average */
};

#endif
