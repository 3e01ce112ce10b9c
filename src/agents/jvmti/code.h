/* Names the code that the virtual machine generates. ART has no such events. */
#ifndef MTP_AGENTS_JVMTI_CODE_H
#define MTP_AGENTS_JVMTI_CODE_H

#include "agents/jvmti/vm.h"

/* `with_bytes` sends the machine code too, for when memtraffic may not read our memory. */
void code_start(bool with_bytes);
/* Sends the code that was there at code_start, as of `since_ns`. It sleeps, to let the ring drain. */
void code_replay(uint64_t since_ns);
void code_stop(void);

void code_on_method(jvmtiEnv *jvmti, jmethodID method, jint size, const void *address, jint map_length,
                    const jvmtiAddrLocationMap *map, const void *compile_info);
void code_on_unload(jvmtiEnv *jvmti, jmethodID method, const void *address);
void code_on_stub(jvmtiEnv *jvmti, const char *name, const void *address, jint size);

#endif
