/* Where an object is. JNI says so only of primitive arrays. For the rest we look into handles, but only once
 * a trial has shown that they give the same answer. */
#ifndef MTP_AGENTS_JVMTI_ADDRESSES_H
#define MTP_AGENTS_JVMTI_ADDRESSES_H

#include "agents/jvmti/vm.h"

struct address_ways {
    bool arrays, local_handles, weak_handles;
};

/* Before the others, once. */
struct address_ways addresses_try(JNIEnv *jni);
/* Of a local reference; 0 if there is no way to tell. */
uint64_t address_of(JNIEnv *jni, jobject object, bool is_primitive_array);
/* Only with `weak_handles`. It calls nothing, so a collector's event may use it. 0 once the object is dead.
 */
uint64_t address_in_handle(jobject handle);

#endif
