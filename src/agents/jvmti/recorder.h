/* The start and end of a recording, and the agent's own thread. A new recording ends the one before. */
#ifndef MTP_AGENTS_JVMTI_RECORDER_H
#define MTP_AGENTS_JVMTI_RECORDER_H

#include "agents/jvmti/options.h"
#include "agents/jvmti/vm.h"

/* Generated code that is already there is taken to date from `since_ns`. False if nobody is listening. */
bool recorder_start(JNIEnv *jni, const struct options *options, bool is_late, uint64_t since_ns);
/* Returns at once. The agent's thread waits some time for memtraffic to listen, and then starts. */
bool recorder_start_soon(const struct options *options);

#endif
