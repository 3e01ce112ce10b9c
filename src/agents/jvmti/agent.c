/* The entry points of the JVMTI agent, for HotSpot and ART. */
#include "agents/jvmti/allocations.h"
#include "agents/jvmti/code.h"
#include "agents/jvmti/recorder.h"
#include "agents/jvmti/tracker.h"
#include "os/clock.h"

#include <dlfcn.h>
#include <stdio.h>

#define ENTRY_POINT __attribute__((visibility("default")))

enum {
    ANDROID_LOG_ERROR = 6
};

static struct options launch_options;
static uint64_t launch_ns;

/* An app's standard error goes nowhere, so where there is a system log it is told too. */
static jint refuse(const char *reason)
{
    int (*write_log)(int, const char *, const char *) = dlsym(RTLD_DEFAULT, "__android_log_write");
    if (write_log)
        write_log(ANDROID_LOG_ERROR, "memtraffic", reason);
    fprintf(stderr, "memtraffic: Java agent: %s\n", reason);
    return JNI_ERR;
}

static jint explain_missing_recorder(const struct options *options)
{
    char text[2 * sizeof options->event];
    snprintf(text, sizeof text,
             "nothing is recording; 'memtraffic record --objects%s%s' loads the agent itself",
             options->event[0] ? " --sample-event " : "", options->event);
    return refuse(text);
}

static void on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    if (!recorder_start(jni, &launch_options, false, launch_ns))
        explain_missing_recorder(&launch_options);
}

static jint open_vm(JavaVM *java)
{
    static const jvmtiEventCallbacks callbacks = {
        .VMInit = on_vm_init,
        .CompiledMethodLoad = code_on_method,
        .CompiledMethodUnload = code_on_unload,
        .DynamicCodeGenerated = code_on_stub,
        .GarbageCollectionStart = tracker_on_pause,
        .GarbageCollectionFinish = tracker_on_resume,
        .ObjectFree = tracker_on_free,
        .VMObjectAlloc = allocations_on_object,
        .SampledObjectAlloc = allocations_on_object,
    };
    static bool is_open;
    if (is_open)
        return JNI_OK;
    const char *missing = vm_open(java);
    if (missing)
        return refuse(missing);
    size_t size = vm.samples_allocations
                      ? sizeof callbacks
                      : offsetof(jvmtiEventCallbacks, VMObjectAlloc) + sizeof callbacks.VMObjectAlloc;
    is_open = JVMTI(SetEventCallbacks, &callbacks, (jint)size) == JVMTI_ERROR_NONE;
    return is_open ? JNI_OK : refuse("the virtual machine refused its callbacks");
}

/* An error here ends the program, so only bad options are one. */
ENTRY_POINT jint Agent_OnLoad(JavaVM *java, char *text, void *reserved)
{
    (void)reserved;
    struct options options;
    struct mtp_error err;
    if (options_parse(text, &options, &err))
        return refuse(err.reason);
    /* A command line may name the agent that JAVA_TOOL_OPTIONS has already loaded. */
    if (!options.large_bytes)
        options.large_bytes = launch_options.large_bytes;
    launch_options = options;
    launch_ns = mtp_now_ns();
    if (open_vm(java) == JNI_OK)
        JVMTI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    return JNI_OK;
}

ENTRY_POINT jint Agent_OnAttach(JavaVM *java, char *text, void *reserved)
{
    (void)reserved;
    struct options options;
    struct mtp_error err;
    if (options_parse(text, &options, &err))
        return refuse(err.reason);
    if (!options.address[0])
        return explain_missing_recorder(&options);
    if (open_vm(java) != JNI_OK)
        return JNI_ERR;
    /* Android calls us on the app's main thread, and before memtraffic has started. */
    if (vm.is_art)
        return recorder_start_soon(&options) ? JNI_OK : refuse("cannot start a thread");
    JNIEnv *jni;
    if ((*java)->GetEnv(java, (void **)&jni, JNI_VERSION_1_6) != JNI_OK)
        return refuse("it was not attached on a Java thread");
    return recorder_start(jni, &options, true, mtp_now_ns()) ? JNI_OK : explain_missing_recorder(&options);
}
