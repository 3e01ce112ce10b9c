/* memtraffic's end of the links to measured processes. The caller polls for it. */
#ifndef MTP_LINK_SERVER_H
#define MTP_LINK_SERVER_H

#include "link/exchange.h"
#include "link/ring.h"
#include "os/error.h"

#include <poll.h>
#include <sys/types.h>

#define MTP_MAX_LINKS 1024 /* at one time */

/* What comes to these is in memtraffic's own view of ids and time. */
struct mtp_link_readers {
    /* A lost marker comes as NULL. The marker is the reader's to change. */
    void (*take_marker)(void *user, struct mtp_marker *marker, const char *name);
    void *marker_user;
    /* Optional: all other records. Without it, allocation recorders are turned away. */
    void (*take_record)(void *user, pid_t pid, const struct mtp_record *record);
    void *record_user;
};

/* All zero is a server that is not open. Set `totals` and `readers` before it first serves. */
struct mtp_link_server {
    struct mtp_link_totals totals;
    struct mtp_link_readers readers;

    char address[MTP_LINK_ADDRESS_SIZE]; /* empty unless it was opened */
    bool listening;
    int listener;
    struct mtp_link *links;
    size_t link_count;
    uint32_t links_made;
    uint64_t due_ns;
    struct mtp_exchange_thread exchange;
    uint32_t lost_in_exchange;
};

/* At a new secret address, or at one that a process has been given already. */
int mtp_link_server_open(struct mtp_link_server *server, const char *address, struct mtp_error *err);
/* Fills up to 1 + MTP_MAX_LINKS entries, and returns how many. */
size_t mtp_link_server_watch(const struct mtp_link_server *server, struct pollfd *fds);
/* When it should serve next even if those show nothing, or UINT64_MAX. */
uint64_t mtp_link_server_due_ns(const struct mtp_link_server *server);
/* Answers what the entries show, and passes on what the rings hold. */
void mtp_link_server_serve(struct mtp_link_server *server, const struct pollfd *fds, size_t count);
/* Passes on what is left, and ends the links. Call it before the session stops; it may be called again. */
void mtp_link_server_close(struct mtp_link_server *server);

#endif
