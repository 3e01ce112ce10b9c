/* Chooses the objects to follow, and says how many allocated bytes each stands for. */
#ifndef MTP_AGENTS_JVMTI_ALLOCATIONS_H
#define MTP_AGENTS_JVMTI_ALLOCATIONS_H

#include "agents/jvmti/vm.h"

/* A `large` of 0 is the runtime's default. With `is_late`, the heap is searched for what is there already. */
void allocations_start(JNIEnv *jni, uint64_t large, bool is_late);
void allocations_stop(void);

/* For both SampledObjectAlloc and VMObjectAlloc. */
void allocations_on_object(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass type,
                           jlong size);

#endif
