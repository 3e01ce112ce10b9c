#include "agents/native/recorder.h"

#include "agents/native/followed.h"
#include "agents/native/stack.h"
#include "agents/settings.h"
#include "link/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_FRAMES = 48,
    MAX_FIELDS = 3,
};

enum {
    UNTRIED,
    OFF,
    ON,
};

static atomic_int phase;
_Atomic size_t recorder_large_bytes;

#ifdef MEMTRAFFIC_THREAD_KEY
pthread_key_t countdown_key;
#else
_Thread_local intptr_t countdown __attribute__((tls_model("initial-exec")));
#endif

/* Not in a constructor, since other libraries' constructors run earlier and allocate. */
static bool start(void)
{
    int untried = UNTRIED;
    if (!environ || !atomic_compare_exchange_strong(&phase, &untried, OFF))
        return false;
    int saved_errno = errno;
    const char *large = getenv(AGENT_LARGE_VARIABLE);
    bool connected = countdown_create() && mtp_link_connect(getenv(AGENT_ADDRESS_VARIABLE), "native");
    if (connected)
        recorder_large_bytes = large ? MTP_MIN(strtoul(large, NULL, 10), INT32_MAX) : AGENT_DEFAULT_LARGE;
    atomic_store(&phase, connected ? ON : OFF);
    errno = saved_errno;
    return connected;
}

static bool is_on(void)
{
    int now = atomic_load_explicit(&phase, memory_order_acquire);
    return now == ON || (now == UNTRIED && start());
}

/* Uniform from a half to one and a half times the mean, so that no pattern of allocation can hide. */
static intptr_t next_gap(void)
{
    uint64_t mixed = mtp_link_now_ns() * UINT64_C(0x9e3779b97f4a7c15);
    return AGENT_SAMPLE_BYTES / 2 + (intptr_t)((mixed >> 32) % AGENT_SAMPLE_BYTES);
}

static void send_with_stack(enum mtp_record_kind kind, const uint64_t *fields, size_t count,
                            const void *caller)
{
    int saved_errno = errno;
    intptr_t saved_countdown = countdown_get();
    countdown_set(RECORDING);
    uint64_t values[MAX_FIELDS + MAX_FRAMES];
    memcpy(values, fields, count * sizeof *fields);
    values[count++] = (uintptr_t)caller;
    count += stack_beyond(caller, values + count, MTP_COUNT(values) - count);
    mtp_link_send(&(struct mtp_record){kind, .values = values, .value_count = count}, MTP_LINK_DROP_IF_FULL);
    countdown_set(saved_countdown);
    errno = saved_errno;
}

/* How many allocated bytes the block stands for; 0 if it is not sampled. */
static uint64_t weigh(size_t size)
{
    intptr_t left = countdown_get();
    if (left == RECORDING)
        return 0;
    /* A thread starts part of the way into a gap, or one that allocates little would never be sampled. */
    if (left == NEW_THREAD)
        left = next_gap() - AGENT_SAMPLE_BYTES / 2 + 1;
    if (size >= recorder_large_bytes) {
        countdown_set(left + 1); /* which tells operator new that the block was seen */
        return size;
    }
    uint64_t weight = 0;
    for (left -= (intptr_t)size; left <= 0; left += next_gap())
        weight += AGENT_SAMPLE_BYTES;
    countdown_set(left);
    return weight;
}

void record_block(const void *block, size_t size, const void *caller)
{
    uint64_t weight = block && is_on() ? weigh(size) : 0;
    if (!weight || !mtp_link_is_connected())
        return;
    followed_add(block);
    send_with_stack(MTP_RECORD_ALLOC, (uint64_t[]){(uintptr_t)block, size, weight}, 3, caller);
}

void record_mapping(const void *address, size_t size, size_t weight, const void *caller)
{
    if (is_on() && countdown_get() != RECORDING && mtp_link_is_connected())
        send_with_stack(MTP_RECORD_MMAP, (uint64_t[]){(uintptr_t)address, size, weight}, 3, caller);
}

void record_range(const void *address, size_t size, const char *name)
{
    const uint64_t values[] = {(uintptr_t)address, size};
    if (is_on() && mtp_link_is_connected())
        mtp_link_send(
            &(struct mtp_record){MTP_RECORD_RANGE, .values = values, .value_count = 2, .text = name},
            MTP_LINK_DROP_IF_FULL);
}
