/* Names of classes and of positions in methods. Each is sent once, and after that goes by its id. */
#ifndef MTP_AGENTS_JVMTI_NAMES_H
#define MTP_AGENTS_JVMTI_NAMES_H

#include "agents/jvmti/vm.h"

enum {
    NAME_SIZE = 512
};

/* From a type's signature, such as "[Ljava/lang/String;". */
uint64_t name_of_class(const char *signature);
/* `jni` may be NULL in an event that has none. */
uint64_t name_of_position(JNIEnv *jni, jmethodID method, jlocation location);
void name_method(JNIEnv *jni, jmethodID method, char name[NAME_SIZE]);
/* For a new recording, which has heard none of them. */
void names_forget(void);

#endif
