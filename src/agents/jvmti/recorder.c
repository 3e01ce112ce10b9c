#include "agents/jvmti/recorder.h"

#include "agents/jvmti/allocations.h"
#include "agents/jvmti/code.h"
#include "agents/jvmti/names.h"
#include "agents/jvmti/tracker.h"
#include "link/client.h"
#include "os/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

#define TEND_EVERY_NS (20 * MTP_MILLISECOND)
#define PATIENCE_NS (60 * MTP_SECOND)

/* No event takes this lock, so it may be held across calls into the virtual machine. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_recording, has_thread;
static uint64_t replay_ns;  /* 0 unless existing code has yet to be sent */
static uint64_t give_up_ns; /* 0 unless `awaited` has yet to connect */
static struct options awaited;

static void stop(JNIEnv *jni)
{
    allocations_stop();
    code_stop();
    tracker_stop(jni);
    is_recording = false;
}

static void leave_notes(const struct options *options)
{
    if (vm.is_art)
        vm_note("ART runs slower code in a debuggable app and under an agent, so a release build's traffic "
                "differs");
    if (options->event[0]) {
        char text[2 * sizeof options->event];
        snprintf(text, sizeof text,
                 "the agent takes no samples itself: to use its event, record with --sample-event %s",
                 options->event);
        vm_note(text);
    }
}

static bool start(JNIEnv *jni, const struct options *options, bool is_late)
{
    if (is_recording) {
        vm_note("another recording took over the Java agent, so later samples are unplaced or misplaced");
        stop(jni);
    }
    if (!mtp_link_connect(options->address, vm.is_art ? "art" : "hotspot"))
        return false;
    names_forget();
    leave_notes(options);
    tracker_start(jni);
    allocations_start(jni, options->large_bytes, is_late);
    code_start(is_late);
    is_recording = true;
    return true;
}

static void tend(JNIEnv *jni)
{
    if (give_up_ns && (start(jni, &awaited, true) || mtp_now_ns() > give_up_ns))
        give_up_ns = 0;
    if (is_recording && !mtp_link_is_connected())
        stop(jni);
    if (!is_recording)
        return;
    if (replay_ns)
        code_replay(replay_ns);
    replay_ns = 0;
    tracker_tend(jni);
}

/* It ends with the recording, which leaves nothing of the agent running. */
static void *run_thread(void *unused)
{
    JNIEnv *jni = NULL;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_6, "memtraffic"};
    prctl(PR_SET_NAME, arguments.name);
    bool attached = (*vm.java)->AttachCurrentThreadAsDaemon(vm.java, (void **)&jni, &arguments) == JNI_OK;
    for (;;) {
        pthread_mutex_lock(&lock);
        if (attached)
            tend(jni);
        else
            vm_note("the Java agent's thread could not start, so samples may be unplaced or misplaced");
        bool goes_on = has_thread = attached && (is_recording || give_up_ns);
        pthread_mutex_unlock(&lock);
        if (!goes_on)
            break;
        vm_sleep_ns(TEND_EVERY_NS);
    }
    if (attached)
        (*vm.java)->DetachCurrentThread(vm.java);
    return unused;
}

static bool need_thread(void)
{
    pthread_t thread;
    if (!has_thread && pthread_create(&thread, NULL, run_thread, NULL) == 0) {
        pthread_detach(thread);
        has_thread = true;
    }
    return has_thread;
}

bool recorder_start(JNIEnv *jni, const struct options *options, bool is_late, uint64_t since_ns)
{
    pthread_mutex_lock(&lock);
    bool started = need_thread() && start(jni, options, is_late);
    replay_ns = since_ns;
    pthread_mutex_unlock(&lock);
    return started;
}

bool recorder_start_soon(const struct options *options)
{
    pthread_mutex_lock(&lock);
    awaited = *options;
    give_up_ns = mtp_now_ns() + PATIENCE_NS;
    bool waits = need_thread();
    pthread_mutex_unlock(&lock);
    return waits;
}
