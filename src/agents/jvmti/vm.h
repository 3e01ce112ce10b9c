/* The virtual machine that the agent is in. */
#ifndef MTP_AGENTS_JVMTI_VM_H
#define MTP_AGENTS_JVMTI_VM_H

#include "agents/jvmti/interface.h"
#include "os/base.h"

/* Set once, before any event is enabled. */
struct vm {
    JavaVM *java;
    jvmtiEnv *jvmti;
    bool is_art;
    int java_version;         /* on HotSpot, where that of JVMTI follows it */
    bool samples_allocations; /* itself; otherwise it reports every one */
};

extern struct vm vm;

#define JVMTI(function, ...) ((*vm.jvmti)->function(vm.jvmti, __VA_ARGS__))
#define JNI(function, ...) ((*jni)->function(jni, __VA_ARGS__))

/* Takes the capabilities that are on offer. Returns what is missing, or NULL. */
const char *vm_open(JavaVM *java);
/* Whether objects move only between the start and finish events of a collection. */
bool vm_moves_in_pauses(void);
/* For the agent's own thread, and for a millisecond or more. */
void vm_sleep_ns(uint64_t span_ns);
/* Frees what a JVMTI function returned, if anything. */
void vm_free(void *memory);
/* A local reference, or NULL with no exception pending. */
jbyteArray vm_new_bytes(JNIEnv *jni, jsize length);
/* A line for the reader of the report. */
void vm_note(const char *text);

#endif
