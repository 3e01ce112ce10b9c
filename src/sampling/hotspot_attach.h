/* Loads an agent into a running HotSpot, as jcmd does, but with no need for a JDK. */
#ifndef MTP_SAMPLING_HOTSPOT_ATTACH_H
#define MTP_SAMPLING_HOTSPOT_ATTACH_H

#include "os/error.h"

#include <sys/types.h>

bool is_hotspot(pid_t pid);
/* Returns once the agent has started. */
int hotspot_load_agent(pid_t pid, const char *path, const char *options, struct mtp_error *err);
/* Judges the answer to a request to load. It is cut up in place. */
int hotspot_check_reply(char *reply, struct mtp_error *err);

#endif
