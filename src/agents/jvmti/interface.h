/* As much of JNI and JVMTI as the agent uses, so that it builds with no JDK. Names, positions and values are
 * those of the JNI and JVM TI specifications, and for the compiled-method records, of HotSpot. A test
 * compares them with a JDK's headers. */
#ifndef MTP_AGENTS_JVMTI_INTERFACE_H
#define MTP_AGENTS_JVMTI_INTERFACE_H

#include <stdint.h>

/* Leaves room in a table of functions for those between two positions. */
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define BETWEEN(last, next) void *unused_after_##last[(next) - (last)-1]

typedef uint8_t jboolean;
typedef int32_t jint, jsize;
typedef int64_t jlong, jlocation;
typedef struct jni_object *jobject, *jclass, *jthread, *jarray, *jbyteArray, *jweak;
typedef struct jni_method *jmethodID;
typedef struct jvmti_monitor *jrawMonitorID;

typedef const struct jni_functions *JNIEnv;
typedef const struct jni_vm_functions *JavaVM;
typedef const struct jvmti_functions *jvmtiEnv;

enum {
    JNI_OK = 0,
    JNI_ERR = -1,
    JNI_FALSE = 0,
    JNI_ABORT = 2,
    JNI_VERSION_1_6 = 0x00010006,
    JVMTI_VERSION_1_2 = 0x30010200,
    JVMTI_VERSION_MASK_MAJOR = 0x0fff0000,
    JVMTI_VERSION_SHIFT_MAJOR = 16,
    JVMTI_CMLR_INLINE_INFO = 2,
};

typedef enum {
    JVMTI_ERROR_NONE,
    JVMTI_ERROR_MAX = 116,
} jvmtiError;

typedef enum {
    JVMTI_DISABLE,
    JVMTI_ENABLE,
} jvmtiEventMode;

typedef enum {
    JVMTI_EVENT_VM_INIT = 50,
    JVMTI_EVENT_COMPILED_METHOD_LOAD = 68,
    JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
    JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
    JVMTI_EVENT_GARBAGE_COLLECTION_START = 81,
    JVMTI_EVENT_GARBAGE_COLLECTION_FINISH,
    JVMTI_EVENT_OBJECT_FREE,
    JVMTI_EVENT_VM_OBJECT_ALLOC,
    JVMTI_EVENT_SAMPLED_OBJECT_ALLOC = 86,
} jvmtiEvent;

typedef struct {
    jint version;
    const char *name;
    jobject group;
} JavaVMAttachArgs;

typedef struct {
    jmethodID method;
    jlocation location;
} jvmtiFrameInfo;

typedef struct {
    jlocation start_location;
    jint line_number;
} jvmtiLineNumberEntry;

typedef struct jvmti_location_map jvmtiAddrLocationMap;

/* The other bits have names so that an initializer clears them. */
typedef struct {
    unsigned can_tag_objects : 1, bits_1_to_10 : 10;
    unsigned can_get_source_file_name : 1, can_get_line_numbers : 1, bits_13_to_26 : 14;
    unsigned can_generate_compiled_method_load_events : 1, bit_28 : 1;
    unsigned can_generate_vm_object_alloc_events : 1, bit_30 : 1;
    unsigned can_generate_garbage_collection_events : 1;
    unsigned can_generate_object_free_events : 1, bits_33_to_42 : 10;
    unsigned can_generate_sampled_object_alloc_events : 1, bits_44_to_63 : 20;
    uint32_t bits_64_to_127[2];
} jvmtiCapabilities;

typedef struct {
    jint (*heap_iteration_callback)(jlong class_tag, jlong size, jlong *tag, jint length, void *user);
    BETWEEN(0, 16);
} jvmtiHeapCallbacks;

typedef struct jvmti_record_header {
    int kind;
    jint major_version, minor_version;
    const struct jvmti_record_header *next;
} jvmtiCompiledMethodLoadRecordHeader;

typedef struct {
    const void *pc;
    jint numstackframes;
    const jmethodID *methods;
    const jint *bcis;
} PCStackInfo;

typedef struct {
    jvmtiCompiledMethodLoadRecordHeader header;
    jint numpcs;
    const PCStackInfo *pcinfo;
} jvmtiCompiledMethodLoadInlineRecord;

/* In the order of jvmtiEvent. */
typedef struct {
    void (*VMInit)(jvmtiEnv *, JNIEnv *, jthread);
    BETWEEN(50, 68);
    void (*CompiledMethodLoad)(jvmtiEnv *, jmethodID, jint, const void *, jint, const jvmtiAddrLocationMap *,
                               const void *);
    void (*CompiledMethodUnload)(jvmtiEnv *, jmethodID, const void *);
    void (*DynamicCodeGenerated)(jvmtiEnv *, const char *, const void *, jint);
    BETWEEN(70, 81);
    void (*GarbageCollectionStart)(jvmtiEnv *);
    void (*GarbageCollectionFinish)(jvmtiEnv *);
    void (*ObjectFree)(jvmtiEnv *, jlong);
    void (*VMObjectAlloc)(jvmtiEnv *, JNIEnv *, jthread, jobject, jclass, jlong);
    BETWEEN(84, 86);
    void (*SampledObjectAlloc)(jvmtiEnv *, JNIEnv *, jthread, jobject, jclass, jlong);
} jvmtiEventCallbacks;

/* JNI counts positions from 0. */
struct jni_vm_functions {
    void *unused[5];
    jint (*DetachCurrentThread)(JavaVM *);
    jint (*GetEnv)(JavaVM *, void **, jint);
    jint (*AttachCurrentThreadAsDaemon)(JavaVM *, void **, void *);
};

struct jni_functions {
    void *unused[17];
    void (*ExceptionClear)(JNIEnv *);
    BETWEEN(17, 23);
    void (*DeleteLocalRef)(JNIEnv *, jobject);
    BETWEEN(23, 25);
    jobject (*NewLocalRef)(JNIEnv *, jobject);
    BETWEEN(25, 31);
    jclass (*GetObjectClass)(JNIEnv *, jobject);
    BETWEEN(31, 176);
    jbyteArray (*NewByteArray)(JNIEnv *, jsize);
    BETWEEN(176, 222);
    void *(*GetPrimitiveArrayCritical)(JNIEnv *, jarray, jboolean *);
    void (*ReleasePrimitiveArrayCritical)(JNIEnv *, jarray, void *, jint);
    BETWEEN(223, 226);
    jweak (*NewWeakGlobalRef)(JNIEnv *, jobject);
    void (*DeleteWeakGlobalRef)(JNIEnv *, jweak);
    jboolean (*ExceptionCheck)(JNIEnv *);
};

/* JVMTI counts them from 1. */
struct jvmti_functions {
    BETWEEN(0, 2);
    jvmtiError (*SetEventNotificationMode)(jvmtiEnv *, jvmtiEventMode, jvmtiEvent, jthread, ...);
    BETWEEN(2, 31);
    jvmtiError (*CreateRawMonitor)(jvmtiEnv *, const char *, jrawMonitorID *);
    BETWEEN(31, 33);
    jvmtiError (*RawMonitorEnter)(jvmtiEnv *, jrawMonitorID);
    jvmtiError (*RawMonitorExit)(jvmtiEnv *, jrawMonitorID);
    jvmtiError (*RawMonitorWait)(jvmtiEnv *, jrawMonitorID, jlong);
    BETWEEN(35, 47);
    jvmtiError (*Deallocate)(jvmtiEnv *, void *);
    jvmtiError (*GetClassSignature)(jvmtiEnv *, jclass, char **, char **);
    BETWEEN(48, 50);
    jvmtiError (*GetSourceFileName)(jvmtiEnv *, jclass, char **);
    BETWEEN(50, 64);
    jvmtiError (*GetMethodName)(jvmtiEnv *, jmethodID, char **, char **, char **);
    jvmtiError (*GetMethodDeclaringClass)(jvmtiEnv *, jmethodID, jclass *);
    BETWEEN(65, 70);
    jvmtiError (*GetLineNumberTable)(jvmtiEnv *, jmethodID, jint *, jvmtiLineNumberEntry **);
    BETWEEN(70, 88);
    jvmtiError (*GetVersionNumber)(jvmtiEnv *, jint *);
    BETWEEN(88, 104);
    jvmtiError (*GetStackTrace)(jvmtiEnv *, jthread, jint, jint, jvmtiFrameInfo *, jint *);
    BETWEEN(104, 107);
    jvmtiError (*SetTag)(jvmtiEnv *, jobject, jlong);
    BETWEEN(107, 114);
    jvmtiError (*GetObjectsWithTags)(jvmtiEnv *, jint, const jlong *, jint *, jobject **, jlong **);
    BETWEEN(114, 116);
    jvmtiError (*IterateThroughHeap)(jvmtiEnv *, jint, jclass, const jvmtiHeapCallbacks *, const void *);
    BETWEEN(116, 122);
    jvmtiError (*SetEventCallbacks)(jvmtiEnv *, const jvmtiEventCallbacks *, jint);
    jvmtiError (*GenerateEvents)(jvmtiEnv *, jvmtiEvent);
    BETWEEN(123, 131);
    jvmtiError (*GetSystemProperty)(jvmtiEnv *, const char *, char **);
    BETWEEN(131, 140);
    jvmtiError (*GetPotentialCapabilities)(jvmtiEnv *, jvmtiCapabilities *);
    BETWEEN(140, 142);
    jvmtiError (*AddCapabilities)(jvmtiEnv *, const jvmtiCapabilities *);
    BETWEEN(142, 154);
    jvmtiError (*GetObjectSize)(jvmtiEnv *, jobject, jlong *);
    BETWEEN(154, 156);
    jvmtiError (*SetHeapSamplingInterval)(jvmtiEnv *, jint);
};

#undef BETWEEN

#endif
