#include "agents/jvmti/allocations.h"

#include "agents/jvmti/names.h"
#include "agents/jvmti/tracker.h"
#include "agents/settings.h"
#include "link/client.h"

#include <math.h>
#include <string.h>

enum {
    ART_LARGE_BYTES = 12 << 10, /* arrays from this size never move (ART's runtime/gc/heap.h) */
    INTERVALS_TO_BE_SURE = 8,   /* HotSpot misses 1 in 3,000 objects of this many sampling intervals */
    FILLER_BYTES = 16 << 10,
    MAX_FILLERS = 4096,
    EXISTING_TAG = 1,
};

static _Atomic uint32_t large_bytes, interval_bytes;
static atomic_bool is_filling;

/* One byte in each interval is marked, at a place that no pattern of allocation can keep in step with. */
static uint64_t marks_below(uint64_t position)
{
    uint64_t whole = position / AGENT_SAMPLE_BYTES;
    uint64_t mixed = (whole + 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    return whole + (position % AGENT_SAMPLE_BYTES > (mixed >> 32) % AGENT_SAMPLE_BYTES);
}

/* 0 for an object that is passed over. */
static uint64_t weigh_any(uint64_t size)
{
    static _Atomic uint64_t allocated;
    if (size >= large_bytes)
        return size;
    uint64_t start = atomic_fetch_add_explicit(&allocated, size, memory_order_relaxed);
    return (marks_below(start + size) - marks_below(start)) * AGENT_SAMPLE_BYTES;
}

/* HotSpot draws its gaps from an exponential distribution. */
static uint64_t weigh_sampled(uint64_t size)
{
    uint64_t interval = interval_bytes;
    if (size >= INTERVALS_TO_BE_SURE * interval)
        return size;
    return (uint64_t)((double)size / -expm1(-(double)size / (double)interval));
}

static void follow(JNIEnv *jni, struct new_object *object, jclass type)
{
    char *signature = NULL;
    if (JVMTI(GetClassSignature, type, &signature, NULL))
        return;
    object->class_name = name_of_class(signature);
    object->is_primitive_array = signature[0] == '[' && strlen(signature) == 2;
    vm_free(signature);
    tracker_add(jni, object);
}

void allocations_on_object(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass type,
                           jlong size)
{
    (void)jvmti, (void)thread;
    if (size <= 0 || (atomic_load(&is_filling) && atomic_exchange(&is_filling, false)))
        return;
    uint64_t weight = vm.samples_allocations ? weigh_sampled((uint64_t)size) : weigh_any((uint64_t)size);
    if (!weight || !mtp_link_is_connected())
        return;
    struct new_object made = {object, (uint64_t)size, weight};
    jvmtiFrameInfo frames[MAX_FRAMES];
    jint depth = 0;
    if (JVMTI(GetStackTrace, NULL, 0, MAX_FRAMES, frames, &depth))
        depth = 0;
    for (jint i = 0; i < depth; i++)
        made.frames[made.frame_count++] = name_of_position(jni, frames[i].method, frames[i].location);
    follow(jni, &made, type);
}

static jint tag_if_large(jlong class_tag, jlong size, jlong *tag, jint length, void *user)
{
    (void)class_tag, (void)length;
    size_t *found = user;
    if ((uint64_t)size >= large_bytes && ++*found <= MAX_FOLLOWED / 2)
        *tag = EXISTING_TAG;
    return 0;
}

static void follow_existing(JNIEnv *jni)
{
    size_t found = 0;
    jint count = 0;
    jobject *objects = NULL;
    if (JVMTI(IterateThroughHeap, 0, NULL, &(jvmtiHeapCallbacks){.heap_iteration_callback = tag_if_large},
              &found) ||
        JVMTI(GetObjectsWithTags, 1, &(jlong){EXISTING_TAG}, &count, &objects, NULL)) {
        vm_note("the heap could not be searched, so Java objects from before the recording are unplaced");
        return;
    }
    if (found > MAX_FOLLOWED / 2)
        vm_note(
            "too many Java objects from before the recording to follow: record with a larger --object-size");
    for (jint i = 0; i < count; i++) {
        jlong size = 0;
        jclass type = JNI(GetObjectClass, objects[i]);
        JVMTI(SetTag, objects[i], 0);
        if (JVMTI(GetObjectSize, objects[i], &size) == JVMTI_ERROR_NONE)
            follow(jni, &(struct new_object){objects[i], (uint64_t)size}, type);
        JNI(DeleteLocalRef, type);
        JNI(DeleteLocalRef, objects[i]);
    }
    vm_free(objects);
}

/* HotSpot samples nothing in the allocation buffer that a thread already has, and the main thread's is large
 * enough to hide a program's first arrays. A forced collection would end it too, but shrinks the heap. */
static void use_up_buffer(JNIEnv *jni)
{
    atomic_store(&is_filling, true);
    for (int i = 0; i < MAX_FILLERS && atomic_load(&is_filling); i++)
        JNI(DeleteLocalRef, vm_new_bytes(jni, FILLER_BYTES));
    atomic_store(&is_filling, false);
}

static jvmtiEvent allocation_event(void)
{
    return vm.samples_allocations ? JVMTI_EVENT_SAMPLED_OBJECT_ALLOC : JVMTI_EVENT_VM_OBJECT_ALLOC;
}

void allocations_start(JNIEnv *jni, uint64_t large, bool is_late)
{
    large_bytes = large ? (uint32_t)large : vm.is_art ? ART_LARGE_BYTES : AGENT_DEFAULT_LARGE;
    interval_bytes = large ? (uint32_t)large / INTERVALS_TO_BE_SURE : AGENT_SAMPLE_BYTES;
    if (vm.samples_allocations)
        JVMTI(SetHeapSamplingInterval, (jint)interval_bytes);
    if (vm.samples_allocations && vm.java_version < 25)
        vm_note(
            "before Java 25, HotSpot's sampling can shift a third of a ~ site's allocated bytes to others");
    if (is_late)
        follow_existing(jni);
    if (JVMTI(SetEventNotificationMode, JVMTI_ENABLE, allocation_event(), NULL))
        vm_note("the virtual machine refused to report allocations, so new Java objects are missing");
    else if (vm.samples_allocations && !is_late)
        use_up_buffer(jni);
}

void allocations_stop(void)
{
    JVMTI(SetEventNotificationMode, JVMTI_DISABLE, allocation_event(), NULL);
}
