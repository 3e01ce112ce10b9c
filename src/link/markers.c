#include "link/markers.h"

#include "link/kernel.h"
#include "link/marker_client.h"
#include "os/hash.h"
#include "os/last_error.h"
#include "os/thread_slot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum action {
    ENDS = 1,
    BEGINS = 2,
};

enum audience {
    UNKNOWN = 1, /* the environment has not been looked at, or memtraffic is worth another call */
    LINK = 2,
    SESSIONS = 4,
};

/* A thread may have a small stack, so a marker with more totals than this gets memory of its own. */
enum {
    WORDS_ON_STACK = 128
};

struct thread_regions {
    unsigned epoch;
    int32_t tid;
    bool introduced;
    uint32_t last_serial;
    size_t depth;
    size_t refused; /* begins past the depth limit, whose ends are still to come */
    struct {
        uint64_t name_hash;
        uint32_t serial;
    } open[MTP_MAX_REGION_DEPTH];
};

/* One word, so that a marker with no audience is one load. */
static atomic_uint audience = UNKNOWN;
/* Rises when an audience arrives where there was none. Ends were not tracked meanwhile, so threads forget
 * what is open. */
static atomic_uint epoch = 1;
static mtp_marker_listener *_Atomic listener;
static _Atomic uint32_t linking_tid;
static atomic_bool missed_markers; /* while memtraffic could not be called */
static struct mtp_thread_slot regions_slot;

static void set_audience(enum audience who, bool listening)
{
    if (listening && audience == 0)
        epoch++;
    if (listening)
        audience |= who;
    else
        audience &= ~(unsigned)who;
}

void mtp_markers_set_listener(mtp_marker_listener *new_listener)
{
    if (new_listener)
        listener = new_listener;
    set_audience(SESSIONS, new_listener != NULL);
}

static void forget_parent(void)
{
    linking_tid = 0;
    missed_markers = false;
    audience = UNKNOWN;
    epoch++;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

static void connect_link(void)
{
    int rc = mtp_link_connect_for_markers(getauxval(AT_SECURE) ? NULL : getenv(MTP_LINK_VARIABLE));
    if (rc || missed_markers)
        mtp_link_count_lost_marker();
    missed_markers = rc == -EMFILE || rc == -ENFILE || rc == -EAGAIN || rc == -ENOMEM || rc == -ENOBUFS;
    set_audience(LINK, rc == 0);
    set_audience(UNKNOWN, missed_markers);
}

/* Not under a mutex: a thread that a signal handler took away from here must not hold up the rest for ever.
 */
static void look_for_memtraffic(void)
{
    static atomic_bool looked_before;
    uint32_t owner = 0;
    /* With nobody measuring, a marker makes no system call. */
    if (!looked_before && !getenv(MTP_LINK_VARIABLE)) {
        set_audience(UNKNOWN, false);
        return;
    }
    looked_before = true;
    uint32_t tid = (uint32_t)syscall(SYS_gettid);
    uint64_t since_ns = mtp_now_ns();
    while (!atomic_compare_exchange_strong(&linking_tid, &owner, tid)) {
        if (owner == tid || mtp_now_ns() - since_ns > MTP_LINK_PATIENCE_NS) {
            mtp_link_give_up();
            set_audience(UNKNOWN, false);
            return;
        }
        mtp_futex_wait(&linking_tid, owner, MTP_SECOND);
        owner = 0;
    }
    if (audience & UNKNOWN)
        connect_link();
    linking_tid = 0;
    mtp_futex_wake(&linking_tid);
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

static inline int check_name(const char *name, uint64_t *hash)
{
    size_t length = 0;
    for (*hash = MTP_HASH_START; name && name[length] && length <= MTP_MAX_REGION_NAME; length++)
        *hash = mtp_hash_step(*hash, name[length]);
    if (length == 0)
        return mtp_refuse(MTP_E_INVALID, "a name cannot be empty");
    if (length > MTP_MAX_REGION_NAME)
        return mtp_refuse(MTP_E_LIMIT, "a name cannot be longer than %d bytes", MTP_MAX_REGION_NAME);
    return 0;
}

/* With no memory for the thread's regions the marker keeps serial numbers of 0, and so counts as lost. */
static int pair_up(const char *name, unsigned actions, struct mtp_marker *marker)
{
    uint64_t name_hash;
    int rc = check_name(name, &name_hash);
    struct thread_regions *thread = rc ? NULL : mtp_thread_slot(&regions_slot, sizeof *thread);
    if (!thread)
        return rc;
    if (thread->epoch != epoch) {
        thread->epoch = epoch;
        thread->tid = (int32_t)syscall(SYS_gettid);
        thread->depth = thread->refused = 0;
        thread->introduced = false;
    }
    if (!thread->introduced && (audience & LINK)) {
        thread->introduced = true;
        mtp_link_introduce_thread(thread->tid);
    }
    if (actions == ENDS && thread->refused) {
        thread->refused--;
        return mtp_refuse(MTP_E_LIMIT, "this region's begin was refused");
    }
    marker->ends = actions & ENDS ? close_instance(thread, name_hash) : 0;
    if (actions == ENDS && !marker->ends)
        return mtp_refuse(MTP_E_STATE, "this thread has no region '%s' open", name);
    bool fits = thread->depth < MTP_MAX_REGION_DEPTH;
    thread->refused += actions == BEGINS && !fits;
    marker->begins = (actions & BEGINS) && fits ? open_instance(thread, name_hash) : 0;
    marker->tid = thread->tid;
    return 0;
}

static inline __attribute__((always_inline)) void report_over_link(const struct mtp_marker *paired,
                                                                   const char *name)
{
    uint64_t on_stack[WORDS_ON_STACK];
    size_t size = mtp_link_marker_size();
    struct mtp_marker *marker = size <= sizeof on_stack ? (void *)on_stack : mtp_kernel_map(size, -1);
    if (!marker) {
        mtp_link_count_lost_marker();
        return;
    }
    *marker = *paired;
    if (!mtp_link_read(marker) || !mtp_link_send_marker(marker, name))
        set_audience(LINK, false);
    if (size > sizeof on_stack)
        syscall(SYS_munmap, marker, size);
}

static unsigned find_audience(void)
{
    if (audience & UNKNOWN)
        look_for_memtraffic();
    return audience;
}

static __attribute__((noinline)) int report(const char *name, unsigned actions)
{
    int callers_errno = errno;
    unsigned listening = find_audience();
    struct mtp_marker marker = {0};
    int rc = listening ? pair_up(name, actions, &marker) : 0;
    if (rc == 0 && (listening & LINK))
        report_over_link(&marker, name);
    if (rc == 0 && (listening & SESSIONS))
        listener(&marker, name);
    if (rc == 0 && listening && !marker.begins && !marker.ends)
        rc = marker.tid
                 ? mtp_refuse(MTP_E_LIMIT, "this thread already has %d regions open", MTP_MAX_REGION_DEPTH)
                 : mtp_refuse(MTP_E_NO_MEMORY, "out of memory");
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

#ifdef MTP_MARKERS_LIBRARY
/* memtraffic_markers.h calls this, as it calls a marker, if it could not load us at first. */
MTP_API int mtp_markers_were_missed(const char *unused)
{
    (void)unused;
    missed_markers = true;
    if (find_audience() & LINK)
        mtp_link_count_lost_marker();
    return 0;
}
#endif

int mtp_name_range(const void *address, size_t size, const char *name)
{
    int callers_errno = errno;
    int rc = check_name(name, &(uint64_t){0});
    if (rc == 0 && (find_audience() & LINK))
        mtp_link_send(&(struct mtp_record){MTP_RECORD_RANGE, .values = (uint64_t[]){(uintptr_t)address, size},
                                           .value_count = 2, .text = name},
                      MTP_LINK_WAIT_FOR_ROOM);
    errno = callers_errno;
    return rc;
}
