/* Replaces the JDK's, which is for the workstation's system. */
#ifndef MTP_BIONIC_JNI_MD_H
#define MTP_BIONIC_JNI_MD_H

#include <stdint.h>

#define JNIEXPORT __attribute__((visibility("default")))
#define JNIIMPORT
#define JNICALL

typedef int8_t jbyte;
typedef int32_t jint;
typedef int64_t jlong;

#endif
