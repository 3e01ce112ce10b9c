/* Follows objects until they die, and reports where collections put them.
 *
 * Where the collector moves objects only in its pauses, their addresses are read at the end of each. Under
 * any other they are read from the agent's thread after each cycle, and are uncertain until then. */
#ifndef MTP_AGENTS_JVMTI_TRACKER_H
#define MTP_AGENTS_JVMTI_TRACKER_H

#include "agents/jvmti/vm.h"

enum {
    MAX_FRAMES = 32,
    MAX_FOLLOWED = 16384, /* ART ends a process that has over 51,200 weak references */
};

struct new_object {
    jobject local;
    uint64_t size, weight, class_name;
    bool is_primitive_array;
    uint64_t frames[MAX_FRAMES];
    size_t frame_count;
};

/* One thread at a time may be in these three. */
void tracker_start(JNIEnv *jni);
void tracker_tend(JNIEnv *jni);
void tracker_stop(JNIEnv *jni);

/* From any Java thread. */
void tracker_add(JNIEnv *jni, const struct new_object *object);

void tracker_on_pause(jvmtiEnv *jvmti);
void tracker_on_resume(jvmtiEnv *jvmti);
void tracker_on_free(jvmtiEnv *jvmti, jlong tag);

#endif
