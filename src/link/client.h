/* A measured process's end of the link. It keeps no descriptor, takes no lock, allocates nothing and leaves
 * errno alone, so it may be called from any thread, inside malloc, or in a collector's callback.
 *
 * It is built for Android against a few declarations, so it uses no ELF TLS and little of the C library. */
#ifndef MTP_LINK_CLIENT_H
#define MTP_LINK_CLIENT_H

#include "link/ring.h"

/* For an allocation recorder, which never waits. `address` comes from the environment or an option string.
 * Call it again, from one thread at a time, for a later recording. A forked child gets a ring of its own at
 * its first record. */
bool mtp_link_connect(const char *address, const char *runtime);
/* False before that and once the recording is over: the caller can then save itself the work. */
bool mtp_link_is_connected(void);
/* mtp_now_ns() straight from the kernel, since a host may replace clock_gettime with one that allocates. */
uint64_t mtp_link_now_ns(void);

enum mtp_link_patience {
    MTP_LINK_DROP_IF_FULL,
    MTP_LINK_WAIT_FOR_ROOM,
    MTP_LINK_WAIT_UNTIL_READ,
};

/* A time or thread id of 0 is filled in. False if the record was dropped, which the ring counts. */
bool mtp_link_send(struct mtp_record *record, enum mtp_link_patience patience);

/* A record of values alone: MTP_LINK_SEND(MTP_RECORD_MOVE, id, address, since). */
#define MTP_LINK_SEND(record_kind, ...)                                                                      \
    mtp_link_send(&(struct mtp_record){.kind = (record_kind),                                                \
                                       .values = (const uint64_t[]){__VA_ARGS__},                            \
                                       .value_count = MTP_COUNT(((const uint64_t[]){__VA_ARGS__}))},         \
                  MTP_LINK_DROP_IF_FULL)

/* The rest is for marker_client.c. */

struct mtp_link_greeting {
    bool wants_welcome;
    int socket;            /* for the welcome, if one is wanted; the caller closes it */
    bool in_own_pid_space; /* memtraffic knows our threads by other ids */
};

/* 0 or negative errno. With a NULL address, a forked child greets whoever its parent did. */
int mtp_link_greet(const char *address, struct mtp_link_greeting *greeting);
/* Wakes memtraffic. False if it has gone, or has kept us waiting too long since `since_ns`. */
bool mtp_link_is_worth_waiting(uint64_t since_ns);
/* Tells memtraffic of a loss, and ends the link. */
void mtp_link_give_up(void);

#define MTP_LINK_PATIENCE_NS (30 * MTP_SECOND)

#endif
