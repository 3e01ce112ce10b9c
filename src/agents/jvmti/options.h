/* The text after the = of -agentpath or attach-agent: items with commas between them. */
#ifndef MTP_AGENTS_JVMTI_OPTIONS_H
#define MTP_AGENTS_JVMTI_OPTIONS_H

#include "agents/settings.h"
#include "os/error.h"

struct options {
    char address[MTP_LINK_ADDRESS_SIZE]; /* address=, or else from the environment; may be empty */
    uint64_t large_bytes;                /* large=; 0 for the runtime's default */
    char event[256];                     /* DroidPerf's option string; may be empty */
};

/* `text` may be NULL. */
int options_parse(const char *text, struct options *options, struct mtp_error *err);

#endif
