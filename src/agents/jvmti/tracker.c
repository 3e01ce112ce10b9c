#include "agents/jvmti/tracker.h"

#include "agents/jvmti/addresses.h"
#include "link/client.h"
#include "os/clock.h"

#include <pthread.h>
#include <string.h>

/* Some collectors compact in a further pause, just after they have found what is dead. */
#define SETTLE_NS (20 * MTP_MILLISECOND)

enum {
    SMALL_BYTES = 4096,
    MAX_SMALL = MAX_FOLLOWED * 3 / 4, /* the rest is kept for objects that can carry more traffic */
    ZEROING_NS_PER_BYTE = 4,          /* generous, since it includes page faults */
    CANARY_TAG = -1,
};

struct followed {
    jweak handle;
    uint64_t id, address, seen_ns;
    bool is_primitive_array, is_dead;
};

/* The collector takes this lock in its pause, and any JNI or JVMTI call may wait for the collector. So none
 * is made while it is held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct followed table[MAX_FOLLOWED];
static size_t count, dead_count;
static uint64_t last_id;
static bool is_open, reads_in_pauses, said_full;
static uint64_t pause_ns, resume_ns;
static uint64_t unsettled_ns; /* the start of the first pause since addresses were read, or 0 */
static atomic_bool canary_died;

/* Nothing can have happened to the object before `since_ns`. */
static void update(struct followed *object, bool is_alive, uint64_t address, uint64_t since_ns)
{
    since_ns = MTP_MAX(since_ns, object->seen_ns);
    if (!is_alive) {
        mtp_link_send(&(struct mtp_record){MTP_RECORD_OBJECT_FREE, since_ns, &object->id, 1},
                      MTP_LINK_DROP_IF_FULL);
        object->is_dead = true;
        dead_count++;
    } else if (address != object->address) {
        MTP_LINK_SEND(MTP_RECORD_MOVE, object->id, address, since_ns);
        object->address = address;
        object->seen_ns = mtp_now_ns();
    }
}

void tracker_on_pause(jvmtiEnv *jvmti)
{
    (void)jvmti;
    pthread_mutex_lock(&lock);
    pause_ns = mtp_now_ns();
    if (!unsettled_ns)
        unsettled_ns = pause_ns;
    pthread_mutex_unlock(&lock);
}

void tracker_on_resume(jvmtiEnv *jvmti)
{
    (void)jvmti;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; reads_in_pauses && i < count; i++) {
        if (!table[i].is_dead) {
            uint64_t address = address_in_handle(table[i].handle);
            update(&table[i], address != 0, address, pause_ns);
        }
    }
    /* Events may have been switched on in the middle of a pause. */
    if (pause_ns > resume_ns)
        MTP_LINK_SEND(MTP_RECORD_GC, pause_ns);
    resume_ns = mtp_now_ns();
    pthread_mutex_unlock(&lock);
}

void tracker_on_free(jvmtiEnv *jvmti, jlong tag)
{
    (void)jvmti;
    if (tag == CANARY_TAG)
        atomic_store(&canary_died, true);
}

/* We hear of an object after it has been zeroed. Its memory has been free since the last pause at least. */
static uint64_t birth_of(const struct new_object *object, uint64_t now_ns)
{
    if (!reads_in_pauses || !object->weight)
        return now_ns;
    return MTP_MAX(resume_ns, mtp_rise(object->size * ZEROING_NS_PER_BYTE, now_ns));
}

static void announce(const struct new_object *object, uint64_t address, uint64_t now_ns)
{
    uint64_t values[5 + MAX_FRAMES] = {++last_id, address, object->size, object->weight, object->class_name};
    memcpy(values + 5, object->frames, object->frame_count * sizeof *values);
    mtp_link_send(
        &(struct mtp_record){MTP_RECORD_OBJECT, birth_of(object, now_ns), values, 5 + object->frame_count},
        MTP_LINK_DROP_IF_FULL);
}

/* Whether the table took the handle. An object that it cannot take is counted, but given no address. */
static bool enter(const struct new_object *object, jweak handle, uint64_t address)
{
    if (!is_open)
        return false;
    bool fits = count < (object->size < SMALL_BYTES ? MAX_SMALL : MAX_FOLLOWED);
    if (!fits && !said_full)
        vm_note("too many Java objects to follow, so some are unplaced: record with a larger --object-size");
    said_full |= !fits;
    uint64_t now_ns = mtp_now_ns();
    if (!fits || !handle) {
        announce(object, 0, now_ns);
        return false;
    }
    /* Read under the lock: if a pause is under way, its end will read it again. */
    if (reads_in_pauses)
        address = address_in_handle(handle);
    announce(object, address, now_ns);
    table[count++] = (struct followed){handle, last_id, address, now_ns, object->is_primitive_array};
    return true;
}

void tracker_add(JNIEnv *jni, const struct new_object *object)
{
    jweak handle = NULL;
    uint64_t address = 0;
    if (!(*jni)->ExceptionCheck(jni)) {
        address = address_of(jni, object->local, object->is_primitive_array);
        handle = JNI(NewWeakGlobalRef, object->local);
        if (!handle)
            (*jni)->ExceptionClear(jni);
    }
    pthread_mutex_lock(&lock);
    bool taken = enter(object, handle, address);
    pthread_mutex_unlock(&lock);
    if (handle && !taken)
        JNI(DeleteWeakGlobalRef, handle);
}

static void drop_handles(JNIEnv *jni, bool of_living_too)
{
    static jweak dropped[MAX_FOLLOWED];
    size_t dropped_count = 0;
    pthread_mutex_lock(&lock);
    if (dead_count || of_living_too) {
        for (size_t i = 0; i < count; i++) {
            if (table[i].is_dead || of_living_too)
                dropped[dropped_count++] = table[i].handle;
            else
                table[i - dropped_count] = table[i];
        }
        count -= dropped_count;
        dead_count = 0;
    }
    pthread_mutex_unlock(&lock);
    while (dropped_count)
        JNI(DeleteWeakGlobalRef, dropped[--dropped_count]);
}

/* Looking at an object while a concurrent collector marks would keep it alive, and no event ends a cycle.
 * The death of an object that nothing refers to shows that the marking is over. */
static void release_canary(JNIEnv *jni)
{
    atomic_store(&canary_died, false);
    jobject canary = vm_new_bytes(jni, 0);
    if (!canary || JVMTI(SetTag, canary, CANARY_TAG))
        atomic_store(&canary_died, true);
    JNI(DeleteLocalRef, canary);
}

/* Other threads only append, so the first entries stay where they are without the lock. */
static void read_after_cycle(JNIEnv *jni)
{
    pthread_mutex_lock(&lock);
    bool is_over = atomic_load(&canary_died) && mtp_now_ns() > MTP_MAX(pause_ns, resume_ns) + SETTLE_NS;
    uint64_t since_ns = unsettled_ns;
    size_t known = count;
    if (is_over)
        unsettled_ns = 0;
    pthread_mutex_unlock(&lock);
    if (!is_over)
        return;
    release_canary(jni);
    for (size_t i = 0; i < known; i++) {
        jobject local = JNI(NewLocalRef, table[i].handle);
        uint64_t address = local ? address_of(jni, local, table[i].is_primitive_array) : 0;
        update(&table[i], local != NULL, address, since_ns);
        JNI(DeleteLocalRef, local);
    }
}

void tracker_tend(JNIEnv *jni)
{
    if (!reads_in_pauses)
        read_after_cycle(jni);
    drop_handles(jni, false);
}

void tracker_start(JNIEnv *jni)
{
    static struct address_ways ways;
    if (!ways.arrays)
        ways = addresses_try(jni);
    if (!ways.arrays)
        vm_note("the virtual machine hides where objects are, as under -Xcheck:jni, so none can be placed");
    else if (!ways.local_handles)
        vm_note("on this virtual machine only arrays of primitives can be placed");
    bool in_pauses = ways.weak_handles && vm_moves_in_pauses();

    pthread_mutex_lock(&lock);
    is_open = true;
    said_full = false;
    reads_in_pauses = in_pauses;
    resume_ns = mtp_now_ns();
    unsettled_ns = 0;
    pthread_mutex_unlock(&lock);
    if (!in_pauses) {
        JVMTI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
        release_canary(jni);
    }
    JVMTI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
    JVMTI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL);
}

void tracker_stop(JNIEnv *jni)
{
    JVMTI(SetEventNotificationMode, JVMTI_DISABLE, JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
    JVMTI(SetEventNotificationMode, JVMTI_DISABLE, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL);
    JVMTI(SetEventNotificationMode, JVMTI_DISABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
    pthread_mutex_lock(&lock);
    is_open = false;
    pthread_mutex_unlock(&lock);
    drop_handles(jni, true);
}
