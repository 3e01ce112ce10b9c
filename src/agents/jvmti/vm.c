#include "agents/jvmti/vm.h"

#include "link/client.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"

#include <string.h>

/* What a debug build of Android offers to a process that is not debuggable (ART's art_jvmti.h). */
#define ART_BEST_EFFORT_VERSION 0x70010200

struct vm vm;

static bool is_art(void)
{
    char *name = NULL;
    JVMTI(GetSystemProperty, "java.vm.name", &name);
    bool found = name && strstr(name, "Dalvik");
    vm_free(name);
    return found;
}

static const char *take_capabilities(void)
{
    jvmtiCapabilities offered = {0};
    JVMTI(GetPotentialCapabilities, &offered);
    vm.samples_allocations = offered.can_generate_sampled_object_alloc_events;
    /* HotSpot's VMObjectAlloc leaves out all that bytecode allocates. */
    if (!vm.samples_allocations && !(vm.is_art && offered.can_generate_vm_object_alloc_events))
        return "this virtual machine does not report allocations; it takes Java 11 or Android 8";
    jvmtiCapabilities wanted = {
        .can_tag_objects = 1,
        .can_generate_object_free_events = 1,
        .can_generate_garbage_collection_events = 1,
        .can_generate_sampled_object_alloc_events = vm.samples_allocations,
        .can_generate_vm_object_alloc_events = !vm.samples_allocations,
        .can_generate_compiled_method_load_events = offered.can_generate_compiled_method_load_events,
        .can_get_line_numbers = offered.can_get_line_numbers,
        .can_get_source_file_name = offered.can_get_source_file_name,
    };
    return JVMTI(AddCapabilities, &wanted) ? "this virtual machine does not let objects be followed" : NULL;
}

const char *vm_open(JavaVM *java)
{
    vm.java = java;
    if (!vm.jvmti && (*java)->GetEnv(java, (void **)&vm.jvmti, JVMTI_VERSION_1_2) != JNI_OK &&
        (*java)->GetEnv(java, (void **)&vm.jvmti, ART_BEST_EFFORT_VERSION) != JNI_OK)
        return "this virtual machine offers no JVMTI 1.2; an Android app must be debuggable";
    vm.is_art = is_art();
    jint version = 0;
    JVMTI(GetVersionNumber, &version);
    vm.java_version = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
    return take_capabilities();
}

#ifdef __ANDROID__
bool vm_moves_in_pauses(void)
{
    return false;
}
#else
static int is_concurrent_collector(const char *tid, void *user)
{
    (void)user;
    static const char *const names[] = {"ZDriver", "ZDirector", "ZWorker",
                                        "XDriver", "XWorker",   "Shenandoah"};
    char name[32];
    if (mtp_read_text(name, sizeof name, "/proc/self/task/%s/comm", tid))
        return 0;
    for (size_t i = 0; i < MTP_COUNT(names); i++)
        if (mtp_starts_with(name, names[i]))
            return 1;
    return 0;
}

/* JVMTI does not name the collector, but its threads do. */
bool vm_moves_in_pauses(void)
{
    return !vm.is_art && mtp_list_dir(is_concurrent_collector, NULL, "/proc/self/task") == 0;
}
#endif

/* At its exit HotSpot waits 300 ms for a thread that is in native code, but not for one on a monitor. */
void vm_sleep_ns(uint64_t span_ns)
{
    static jrawMonitorID monitor;
    if (!monitor && !vm.is_art)
        JVMTI(CreateRawMonitor, "memtraffic", &monitor);
    bool entered = monitor && JVMTI(RawMonitorEnter, monitor) == JVMTI_ERROR_NONE;
    if (!entered || JVMTI(RawMonitorWait, monitor, (jlong)(span_ns / MTP_MILLISECOND)))
        mtp_sleep_ns(span_ns);
    if (entered)
        JVMTI(RawMonitorExit, monitor);
}

void vm_free(void *memory)
{
    if (memory)
        JVMTI(Deallocate, memory);
}

jbyteArray vm_new_bytes(JNIEnv *jni, jsize length)
{
    jbyteArray array = JNI(NewByteArray, length);
    if (!array)
        (*jni)->ExceptionClear(jni);
    return array;
}

void vm_note(const char *text)
{
    mtp_link_send(&(struct mtp_record){MTP_RECORD_NOTE, .text = text}, MTP_LINK_DROP_IF_FULL);
}
