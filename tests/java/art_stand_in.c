#include "art_stand_in.h"

#include "os/base.h"
#include "os/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): the tables dictate them. */

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs("ART: " #condition "\n", stderr), abort()))

enum {
    HEAP_START = 0x12c00000,
    HEAP_BYTES = 256 << 20,
    MAX_OBJECTS = 1024,
    LOCAL_KIND = 1,
    WEAK_KIND = 3,
    BEST_EFFORT_VERSION = 0x70010200,
    ALLOCATING_LINE = 42,
};

static struct art_object objects[MAX_OBJECTS];
static uint32_t slots[MAX_OBJECTS];
static size_t object_count;
static uint32_t heap_top = HEAP_START;
static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static bool local_handles_are_slots, debuggable;
static _Atomic bool is_marking, enabled[JVMTI_MAX_EVENT_TYPE_VAL + 1];
static _Thread_local bool in_collector;
static _Thread_local const char *running_method;
static jvmtiEventCallbacks callbacks;
static jvmtiEnv jvmti;
static JNIEnv jni;

static jobject handle_of(const struct art_object *object, uintptr_t kind)
{
    size_t index = (size_t)(object - objects);
    return (jobject)((kind == LOCAL_KIND && local_handles_are_slots ? (uintptr_t)&slots[index] : index << 4) |
                     kind);
}

static struct art_object *decode(jobject handle)
{
    uintptr_t bits = (uintptr_t)handle;
    bool is_slot = (bits & 3) == LOCAL_KIND && local_handles_are_slots;
    size_t index = is_slot ? (bits - (uintptr_t)slots) / sizeof *slots : bits >> 4;
    REQUIRE(handle && !in_collector && index < MAX_OBJECTS);
    return &objects[index];
}

static void place(struct art_object *object)
{
    slots[object - objects] = object->address = heap_top;
    heap_top += (object->size + 7) & ~7U;
    REQUIRE(heap_top < HEAP_START + HEAP_BYTES);
}

static void report_allocation(struct art_object *object, const char *method)
{
    running_method = method;
    if (enabled[JVMTI_EVENT_VM_OBJECT_ALLOC])
        callbacks.VMObjectAlloc(&jvmti, &jni, NULL, handle_of(object, LOCAL_KIND), (jclass)object->signature,
                                object->size);
}

static struct art_object *add_object(const char *signature, uint32_t size, bool is_reachable)
{
    pthread_mutex_lock(&heap_lock);
    REQUIRE(object_count < MAX_OBJECTS && !in_collector);
    struct art_object *object = &objects[object_count++];
    *object = (struct art_object){signature, .size = size, .is_reachable = is_reachable};
    place(object);
    pthread_mutex_unlock(&heap_lock);
    return object;
}

struct art_object *art_allocate(const char *signature, uint32_t size, const char *method)
{
    struct art_object *object = add_object(signature, size, true);
    memset((void *)(uintptr_t)object->address, 1, size);
    report_allocation(object, method);
    return object;
}

void art_churn(const char *signature, uint32_t size, int count, const char *method)
{
    struct art_object *object = add_object(signature, size, false);
    while (count--)
        report_allocation(object, method);
}

static void copy_or_free(struct art_object *object)
{
    const void *old = (void *)(uintptr_t)object->address;
    object->is_dead = !object->is_reachable && !object->is_marked;
    object->is_marked = object->was_looked_at = false;
    if (!object->is_dead) {
        place(object);
        memcpy((void *)(uintptr_t)object->address, old, object->size);
    } else if (object->tag && enabled[JVMTI_EVENT_OBJECT_FREE]) {
        callbacks.ObjectFree(&jvmti, object->tag);
    }
}

void art_collect(void)
{
    is_marking = true;
    in_collector = true;
    callbacks.GarbageCollectionStart(&jvmti);
    callbacks.GarbageCollectionFinish(&jvmti);
    /* Time for an agent that takes the pause for the whole collection to do the wrong thing. */
    mtp_sleep_ns(100 * MTP_MILLISECOND);
    pthread_mutex_lock(&heap_lock);
    for (size_t i = 0; i < object_count; i++)
        if (!objects[i].is_dead)
            copy_or_free(&objects[i]);
    is_marking = false;
    in_collector = false;
    pthread_mutex_unlock(&heap_lock);
}

bool art_reports_allocations(void)
{
    return enabled[JVMTI_EVENT_VM_OBJECT_ALLOC];
}

/* JNI. A class handle is its signature, and a method's id is its name. */

static jbyteArray new_byte_array(JNIEnv *env, jsize length)
{
    struct art_object *object = add_object("[B", ART_ARRAY_HEADER + (uint32_t)length, false);
    report_allocation(object, NULL);
    return handle_of(object, LOCAL_KIND);
}

static jobject new_local(JNIEnv *env, jobject handle)
{
    pthread_mutex_lock(&heap_lock);
    struct art_object *object = decode(handle);
    object->is_marked |= is_marking;
    object->was_looked_at = true;
    jobject local = object->is_dead ? NULL : handle_of(object, LOCAL_KIND);
    pthread_mutex_unlock(&heap_lock);
    return local;
}

static jweak new_weak(JNIEnv *env, jobject handle)
{
    decode(handle)->weak_references++;
    return handle_of(decode(handle), WEAK_KIND);
}

static void delete_weak(JNIEnv *env, jweak handle)
{
    int had = decode(handle)->weak_references--;
    REQUIRE(had > 0);
}

static void *hold_array(JNIEnv *env, jarray handle, jboolean *is_copy)
{
    const struct art_object *object = decode(handle);
    REQUIRE(object->signature[0] == '[' && strlen(object->signature) == 2);
    return (void *)(uintptr_t)(object->address + ART_ARRAY_HEADER);
}

static void release_array(JNIEnv *env, jarray handle, void *elements, jint mode)
{
    REQUIRE(!in_collector);
}

static void delete_local(JNIEnv *env, jobject handle)
{
    REQUIRE(!in_collector);
}

static void clear_exception(JNIEnv *env)
{
    REQUIRE(!in_collector);
}

static jboolean has_exception(JNIEnv *env)
{
    return JNI_FALSE;
}

static jclass class_of(JNIEnv *env, jobject handle)
{
    return (jclass)decode(handle)->signature;
}

/* JVMTI. */

static jvmtiError give(char **result, const char *text)
{
    REQUIRE(!in_collector);
    *result = strdup(text);
    return JVMTI_ERROR_NONE;
}

static jvmtiError deallocate(jvmtiEnv *env, unsigned char *memory)
{
    free(memory);
    return JVMTI_ERROR_NONE;
}

static jvmtiError get_property(jvmtiEnv *env, const char *name, char **value)
{
    return strcmp(name, "java.vm.name") != 0 ? JVMTI_ERROR_NOT_AVAILABLE : give(value, "Dalvik");
}

static jvmtiError get_version(jvmtiEnv *env, jint *version)
{
    *version = JVMTI_VERSION_1_2;
    return JVMTI_ERROR_NONE;
}

static jvmtiError offer_capabilities(jvmtiEnv *env, jvmtiCapabilities *offered)
{
    *offered = (jvmtiCapabilities){.can_tag_objects = 1,
                                   .can_get_line_numbers = 1,
                                   .can_get_source_file_name = 1,
                                   .can_generate_vm_object_alloc_events = 1,
                                   .can_generate_object_free_events = 1,
                                   .can_generate_garbage_collection_events = 1};
    return JVMTI_ERROR_NONE;
}

static jvmtiError add_capabilities(jvmtiEnv *env, const jvmtiCapabilities *wanted)
{
    jvmtiCapabilities offered;
    offer_capabilities(env, &offered);
    for (size_t i = 0; i < sizeof offered; i++)
        REQUIRE(!(((const unsigned char *)wanted)[i] & ~((unsigned char *)&offered)[i]));
    return JVMTI_ERROR_NONE;
}

static jvmtiError set_callbacks(jvmtiEnv *env, const jvmtiEventCallbacks *given, jint size)
{
    REQUIRE((size_t)size <= offsetof(jvmtiEventCallbacks, SampledObjectAlloc));
    memcpy(&callbacks, given, (size_t)size);
    return JVMTI_ERROR_NONE;
}

static jvmtiError set_event(jvmtiEnv *env, jvmtiEventMode mode, jvmtiEvent event, jthread thread, ...)
{
    REQUIRE(event >= JVMTI_EVENT_GARBAGE_COLLECTION_START && event <= JVMTI_EVENT_VM_OBJECT_ALLOC);
    enabled[event] = mode == JVMTI_ENABLE;
    return JVMTI_ERROR_NONE;
}

static jvmtiError get_size(jvmtiEnv *env, jobject handle, jlong *size)
{
    *size = decode(handle)->size;
    return JVMTI_ERROR_NONE;
}

static jvmtiError set_tag(jvmtiEnv *env, jobject handle, jlong tag)
{
    decode(handle)->tag = tag;
    return JVMTI_ERROR_NONE;
}

static jvmtiError walk_heap(jvmtiEnv *env, jint filter, jclass type, const jvmtiHeapCallbacks *visit,
                            const void *user)
{
    for (size_t i = 0; i < object_count; i++)
        visit->heap_iteration_callback(0, objects[i].size, &objects[i].tag, -1, (void *)user);
    return JVMTI_ERROR_NONE;
}

static jvmtiError find_tagged(jvmtiEnv *env, jint tag_count, const jlong *tags, jint *count, jobject **found,
                              jlong **found_tags)
{
    *found = calloc(MAX_OBJECTS, sizeof(jobject));
    *count = 0;
    for (size_t i = 0; i < object_count; i++)
        if (objects[i].tag == tags[0])
            (*found)[(*count)++] = handle_of(&objects[i], LOCAL_KIND);
    return JVMTI_ERROR_NONE;
}

static jvmtiError get_stack(jvmtiEnv *env, jthread thread, jint start, jint most, jvmtiFrameInfo *frames,
                            jint *count)
{
    frames[0] = (jvmtiFrameInfo){(jmethodID)running_method, 7};
    frames[1] = (jvmtiFrameInfo){(jmethodID) "onCreate", 0};
    *count = running_method ? 2 : 0;
    return JVMTI_ERROR_NONE;
}

static jvmtiError get_signature(jvmtiEnv *env, jclass type, char **signature, char **generic)
{
    return give(signature, (const char *)type);
}

static jvmtiError get_owner(jvmtiEnv *env, jmethodID method, jclass *owner)
{
    *owner = (jclass) "Lcom/example/App;";
    return JVMTI_ERROR_NONE;
}

static jvmtiError get_method_name(jvmtiEnv *env, jmethodID method, char **name, char **signature,
                                  char **generic)
{
    return give(name, (const char *)method);
}

static jvmtiError get_file(jvmtiEnv *env, jclass type, char **file)
{
    return give(file, "App.kt");
}

static jvmtiError get_lines(jvmtiEnv *env, jmethodID method, jint *count, jvmtiLineNumberEntry **table)
{
    static const jvmtiLineNumberEntry lines[] = {{9, 50}, {4, ALLOCATING_LINE}, {0, 40}};
    *table = malloc(sizeof lines);
    memcpy(*table, lines, sizeof lines);
    *count = MTP_COUNT(lines);
    return JVMTI_ERROR_NONE;
}

static jint get_env(JavaVM *java, void **env, jint version)
{
    if (version != (debuggable ? JVMTI_VERSION_1_2 : BEST_EFFORT_VERSION))
        return JNI_EVERSION;
    *env = (void *)&jvmti;
    return JNI_OK;
}

static jint attach_thread(JavaVM *java, void **env, void *arguments)
{
    *env = (void *)&jni;
    return JNI_OK;
}

static jint detach_thread(JavaVM *java)
{
    return JNI_OK;
}

/* Any other function is a null pointer, so a call to it crashes. */
static const struct JNINativeInterface_ jni_table = {
    .NewByteArray = new_byte_array,
    .NewLocalRef = new_local,
    .DeleteLocalRef = delete_local,
    .NewWeakGlobalRef = new_weak,
    .DeleteWeakGlobalRef = delete_weak,
    .GetPrimitiveArrayCritical = hold_array,
    .ReleasePrimitiveArrayCritical = release_array,
    .ExceptionCheck = has_exception,
    .ExceptionClear = clear_exception,
    .GetObjectClass = class_of,
};
static const struct jvmtiInterface_1_ jvmti_table = {
    .Deallocate = deallocate,
    .GetVersionNumber = get_version,
    .GetSystemProperty = get_property,
    .GetPotentialCapabilities = offer_capabilities,
    .AddCapabilities = add_capabilities,
    .SetEventCallbacks = set_callbacks,
    .SetEventNotificationMode = set_event,
    .GetObjectSize = get_size,
    .SetTag = set_tag,
    .IterateThroughHeap = walk_heap,
    .GetObjectsWithTags = find_tagged,
    .GetStackTrace = get_stack,
    .GetClassSignature = get_signature,
    .GetMethodDeclaringClass = get_owner,
    .GetMethodName = get_method_name,
    .GetSourceFileName = get_file,
    .GetLineNumberTable = get_lines,
};
static const struct JNIInvokeInterface_ java_table = {
    .GetEnv = get_env,
    .AttachCurrentThreadAsDaemon = attach_thread,
    .DetachCurrentThread = detach_thread,
};

JavaVM *art_start(bool has_slots, bool is_debuggable)
{
    static JavaVM java = &java_table;
    void *heap =
        mmap((void *)HEAP_START, HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(heap == (void *)HEAP_START);
    jni = &jni_table;
    jvmti = &jvmti_table;
    local_handles_are_slots = has_slots;
    debuggable = is_debuggable;
    return &java;
}
/* NOLINTEND(misc-unused-parameters) */
