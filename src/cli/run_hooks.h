/* The steps that --region, --mark, --tokens and --frames add to a run. Without those flags they do nothing.
 */
#ifndef MTP_CLI_RUN_HOOKS_H
#define MTP_CLI_RUN_HOOKS_H

#include "cli/run.h"

/* While the command is held. 0, or an exit status after a complaint. */
int run_hooks_start(struct run *run);
/* Calls `serve` until the tracer has sent its last marker, and takes over its warnings. */
void run_hooks_stop(struct run *run, void (*serve)(struct run *run, uint64_t until_ns));
/* After the stop: warns of regions that lack a function, and expects a token to read the model's weights
 * unless the user has said what to expect. */
void run_hooks_conclude(struct run *run, struct checks *checks);

#endif
