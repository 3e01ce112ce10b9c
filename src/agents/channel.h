/* An agent's end of the link to memtraffic. Nothing here waits, locks, allocates or changes errno, so it may
 * be called from any thread, inside malloc, in a collector's callback or in a signal handler. */
#ifndef MTP_AGENTS_CHANNEL_H
#define MTP_AGENTS_CHANNEL_H

#include "agents/protocol.h"
#include "os/base.h"

struct agent_message {
    enum agent_kind kind;
    uint64_t time_ns; /* on mtp_now_ns()'s clock; 0 is now */
    const uint64_t *values;
    size_t value_count;
    const char *text; /* or NULL */
    const void *data;
    size_t data_size;
};

/* `address` comes from AGENT_ADDRESS_VARIABLE or from an option string. Call it again, from one thread at a
 * time, for a later recording. A forked child gets a ring of its own at its first message. */
bool agent_connect(const char *address, const char *runtime);
/* False before agent_connect and once the recording is over: the agent can then save itself the work. */
bool agent_is_connected(void);
/* mtp_now_ns() straight from the kernel, since a host may replace clock_gettime with one that allocates. */
uint64_t agent_now_ns(void);
/* False if it was dropped. The ring counts those, and the report shows the count. */
bool agent_send(const struct agent_message *message);

/* A message of values alone, stamped now: AGENT_SEND(AGENT_MOVE, id, address, since). */
#define AGENT_SEND(record_kind, ...)                                                                         \
    agent_send(&(struct agent_message){.kind = (record_kind),                                                \
                                       .values = (const uint64_t[]){__VA_ARGS__},                            \
                                       .value_count = MTP_COUNT(((const uint64_t[]){__VA_ARGS__}))})

#endif
