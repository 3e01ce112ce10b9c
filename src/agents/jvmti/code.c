#include "agents/jvmti/code.h"

#include "agents/jvmti/names.h"
#include "link/client.h"
#include "os/clock.h"

#include <pthread.h>
#include <stdlib.h>

#define REPLAY_REST_NS (20 * MTP_MILLISECOND)

enum {
    REPLAY_BURST_BYTES = 256 << 10,
    MAX_CODE_BYTES = MTP_MAX_RECORD / 2,
    MAX_POSITIONS = MTP_MAX_RECORD / 64,
};

static atomic_bool sends_bytes;
/* Android has no thread-local variables before version 10. */
static _Atomic pthread_t replayer;
static _Atomic uint64_t replaying_from_ns; /* or 0 */

static void send_code(const char *name, const uint64_t *values, size_t value_count)
{
    uint64_t replay_ns = pthread_equal(replayer, pthread_self()) ? replaying_from_ns : 0;
    size_t data_size = sends_bytes && values[1] <= MAX_CODE_BYTES ? (size_t)values[1] : 0;
    mtp_link_send(&(struct mtp_record){MTP_RECORD_CODE, replay_ns, values, value_count, name,
                                       (const void *)(uintptr_t)values[0], data_size},
                  MTP_LINK_DROP_IF_FULL);
    static size_t burst_bytes;
    if (replay_ns && (burst_bytes += data_size + value_count * sizeof *values) > REPLAY_BURST_BYTES) {
        burst_bytes = 0;
        mtp_sleep_ns(REPLAY_REST_NS);
    }
}

static const jvmtiCompiledMethodLoadInlineRecord *find_positions(const void *compile_info)
{
    const jvmtiCompiledMethodLoadRecordHeader *record = compile_info;
    while (record && record->kind != JVMTI_CMLR_INLINE_INFO)
        record = record->next;
    return (const void *)record;
}

/* HotSpot gives the address at which each position ends, with the innermost inlined method first. */
static size_t list_positions(const PCStackInfo *places, size_t count, const char *code, uint64_t *pairs)
{
    size_t used = 0;
    const char *start = code;
    for (const PCStackInfo *place = places; place < places + count; place++) {
        if (place->numstackframes < 1 || (const char *)place->pc <= start)
            continue;
        uint64_t name = name_of_position(NULL, place->methods[0], place->bcis[0]);
        if (!used || name != pairs[used - 1]) {
            pairs[used++] = (uint64_t)(start - code);
            pairs[used++] = name;
        }
        start = place->pc;
    }
    return used;
}

void code_on_method(jvmtiEnv *jvmti, jmethodID method, jint size, const void *address, jint map_length,
                    const jvmtiAddrLocationMap *map, const void *compile_info)
{
    (void)jvmti, (void)map_length, (void)map;
    const jvmtiCompiledMethodLoadInlineRecord *record = find_positions(compile_info);
    size_t count = record && record->numpcs <= MAX_POSITIONS ? (size_t)record->numpcs : 0;
    uint64_t *values = mtp_link_is_connected() ? calloc(2 + 2 * count, sizeof *values) : NULL;
    if (!values)
        return;
    values[0] = (uintptr_t)address;
    values[1] = (uint64_t)size;
    char name[NAME_SIZE];
    name_method(NULL, method, name);
    send_code(name, values, 2 + (count ? list_positions(record->pcinfo, count, address, values + 2) : 0));
    free(values);
}

void code_on_unload(jvmtiEnv *jvmti, jmethodID method, const void *address)
{
    (void)jvmti, (void)method;
    MTP_LINK_SEND(MTP_RECORD_CODE_FREE, (uintptr_t)address);
}

void code_on_stub(jvmtiEnv *jvmti, const char *name, const void *address, jint size)
{
    (void)jvmti;
    send_code(name, (uint64_t[]){(uintptr_t)address, (uint64_t)size}, 2);
}

static void set_events(jvmtiEventMode mode)
{
    if (vm.is_art)
        return;
    JVMTI(SetEventNotificationMode, mode, JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
    JVMTI(SetEventNotificationMode, mode, JVMTI_EVENT_COMPILED_METHOD_UNLOAD, NULL);
    JVMTI(SetEventNotificationMode, mode, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, NULL);
}

void code_start(bool with_bytes)
{
    sends_bytes = with_bytes;
    set_events(JVMTI_ENABLE);
}

void code_replay(uint64_t since_ns)
{
    if (vm.is_art)
        return;
    replayer = pthread_self();
    replaying_from_ns = since_ns;
    JVMTI(GenerateEvents, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    JVMTI(GenerateEvents, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    replaying_from_ns = 0;
}

void code_stop(void)
{
    set_events(JVMTI_DISABLE);
}
