/* Gets the JVMTI agent into Java programs. */
#ifndef MTP_SAMPLING_JAVA_H
#define MTP_SAMPLING_JAVA_H

#include "sampling/attribution.h"

/* After attribution_prepare: for every virtual machine that the command starts, or those among the running
 * processes. A recording goes on without the agent, after a complaint. `awaited_address` is NULL, or where an
 * agent that is already attached will look for us. Returns 0 or an exit status. */
int java_prepare(struct attribution *attribution, const struct mtp_request *request,
                 const char *awaited_address);

#endif
