/* Gets the JVMTI agent into Java programs. A recording goes on without it, after a complaint.
 * A `large_bytes` of 0 is the runtime's default. */
#ifndef MTP_CLI_ATTRIBUTION_JAVA_H
#define MTP_CLI_ATTRIBUTION_JAVA_H

#include "cli/attribution/preload.h"
#include "cli/attribution/sample_events.h"
#include "sources/source.h"

/* For every virtual machine that `command` starts. */
void java_prepare_launch(struct preload *preload, const char *command, uint64_t large_bytes);
/* For those of the request's running processes that are HotSpot. */
void java_attach_all(const struct mtp_request *request, const char *address, uint64_t large_bytes);
/* The event of a DroidPerf option string, with its period. Returns what is wrong with it, or NULL. */
const char *java_droidperf_event(const char *text, struct sample_event *event);

#endif
