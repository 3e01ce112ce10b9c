/* Gets the JVMTI agent into Java programs. */
#ifndef MTP_CLI_RECORD_JAVA_H
#define MTP_CLI_RECORD_JAVA_H

#include "cli/record_stacks.h"

/* After attribution_prepare: for every virtual machine that the command starts, or those among the running
 * processes. A recording goes on without the agent, after a complaint. An agent that was given the link's
 * address beforehand is attached already. */
void java_prepare(struct attribution *attribution, const struct run *run);

#endif
