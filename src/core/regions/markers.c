/* mtp_region_begin, mtp_region_end and mtp_mark. */
#include "core/last_error.h"
#include "core/regions/audience.h"
#include "core/regions/link.h"
#include "core/regions/listener.h"
#include "os/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum action {
    ENDS = 1,
    BEGINS = 2,
};

struct thread_regions {
    unsigned epoch;
    int32_t tid;
    uint32_t last_serial;
    size_t depth;
    size_t refused; /* begins past the depth limit, whose ends are still to come */
    struct {
        uint64_t name_hash;
        uint32_t serial;
    } open[MTP_MAX_REGION_DEPTH];
};

static atomic_uint audience = MTP_AUDIENCE_UNKNOWN;
/* Rises when an audience arrives where there was none. Ends were not tracked meanwhile, so threads forget
 * what is open. */
static atomic_uint epoch = 1;
static pthread_mutex_t linking = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct thread_regions this_thread;

void mtp_audience_set(enum mtp_audience who, bool listening)
{
    if (listening && audience == 0)
        epoch++;
    if (listening)
        audience |= who;
    else
        audience &= ~(unsigned)who;
}

static void forget_parent(void)
{
    pthread_mutex_init(&linking, NULL);
    mtp_link_forget_parent();
    mtp_listeners_forget_parent();
    audience = MTP_AUDIENCE_UNKNOWN;
    epoch++;
}

static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

void mtp_audience_watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
}

static void look_for_memtraffic(void)
{
    mtp_audience_watch_forks();
    pthread_mutex_lock(&linking);
    if (audience & MTP_AUDIENCE_UNKNOWN) {
        mtp_audience_set(MTP_AUDIENCE_LINK, mtp_link_connect());
        mtp_audience_set(MTP_AUDIENCE_UNKNOWN, false);
    }
    pthread_mutex_unlock(&linking);
}

static uint32_t close_instance(struct thread_regions *thread, uint64_t name_hash)
{
    for (size_t i = thread->depth; i-- > 0;) {
        if (thread->open[i].name_hash != name_hash)
            continue;
        uint32_t serial = thread->open[i].serial;
        for (thread->depth--; i < thread->depth; i++)
            thread->open[i] = thread->open[i + 1];
        return serial;
    }
    return 0;
}

static uint32_t open_instance(struct thread_regions *thread, uint64_t name_hash)
{
    if (++thread->last_serial == 0)
        thread->last_serial = 1;
    thread->open[thread->depth].name_hash = name_hash;
    return thread->open[thread->depth++].serial = thread->last_serial;
}

static int pair_up(const char *name, unsigned actions, struct mtp_marker_event *event)
{
    size_t length = name ? strnlen(name, MTP_MAX_REGION_NAME + 1) : 0;
    if (length == 0)
        return mtp_refuse(MTP_E_INVALID, "a region needs a name");
    if (length > MTP_MAX_REGION_NAME)
        return mtp_refuse(MTP_E_LIMIT, "a region's name is longer than %d bytes", MTP_MAX_REGION_NAME);
    struct thread_regions *thread = &this_thread;
    if (thread->epoch != epoch) {
        thread->epoch = epoch;
        thread->tid = (int32_t)syscall(SYS_gettid);
        thread->depth = thread->refused = 0;
    }
    if (actions == ENDS && thread->refused) {
        thread->refused--;
        return mtp_refuse(MTP_E_LIMIT, "this region's begin was refused");
    }
    uint64_t name_hash = mtp_hash(name, length);
    event->ends = actions & ENDS ? close_instance(thread, name_hash) : 0;
    if (actions == ENDS && !event->ends)
        return mtp_refuse(MTP_E_STATE, "this thread has no region '%s' open", name);
    bool fits = thread->depth < MTP_MAX_REGION_DEPTH;
    thread->refused += actions == BEGINS && !fits;
    event->begins = (actions & BEGINS) && fits ? open_instance(thread, name_hash) : 0;
    event->pid = 0;
    event->tid = thread->tid;
    event->name_length = (uint32_t)length;
    memcpy(event->name, name, length + 1);
    return 0;
}

static __attribute__((noinline)) int report(const char *name, unsigned actions)
{
    int callers_errno = errno;
    if (audience & MTP_AUDIENCE_UNKNOWN)
        look_for_memtraffic();
    unsigned listening = audience;
    struct mtp_marker_event event;
    int rc = listening ? pair_up(name, actions, &event) : 0;
    if (rc == 0 && (listening & MTP_AUDIENCE_LINK) && !mtp_link_report(&event))
        mtp_audience_set(MTP_AUDIENCE_LINK, false);
    if (rc == 0 && (listening & MTP_AUDIENCE_SESSIONS))
        mtp_listeners_notify(&event);
    if (rc == 0 && listening && !event.begins && !event.ends)
        rc = mtp_refuse(MTP_E_LIMIT, "this thread already has %d regions open", MTP_MAX_REGION_DEPTH);
    errno = callers_errno;
    return rc;
}

static inline int marker(const char *name, unsigned actions)
{
    return atomic_load_explicit(&audience, memory_order_relaxed) ? report(name, actions) : 0;
}

int mtp_region_begin(const char *name)
{
    return marker(name, BEGINS);
}

int mtp_region_end(const char *name)
{
    return marker(name, ENDS);
}

int mtp_mark(const char *name)
{
    return marker(name, ENDS | BEGINS);
}
