/* memtraffic's end of the links to marked programs. It has no thread: the caller polls for it. */
#ifndef MTP_CORE_REGIONS_SERVER_H
#define MTP_CORE_REGIONS_SERVER_H

#include "core/regions/ledger.h"

#include <poll.h>

#define MTP_MAX_MARKED_PROCESSES 1024 /* at one time */

struct mtp_region_server {
    int listener;
    char variable[128]; /* NAME=value, for the command's environment */
    struct mtp_marked_process *processes;
    size_t process_count;
    uint64_t turned_away;     /* processes whose markers are missing, for whatever cause */
    struct mtp_ledger ledger; /* set its first three fields before serving */
};

int mtp_region_server_open(struct mtp_region_server *server, struct mtp_error *err);
/* Fills up to 1 + MTP_MAX_MARKED_PROCESSES entries, and returns how many. */
size_t mtp_region_server_watch(const struct mtp_region_server *server, struct pollfd *fds);
/* Answers what those entries show, and books the events that have come. */
void mtp_region_server_serve(struct mtp_region_server *server, const struct pollfd *fds, size_t count);
/* Books what is left in the rings and ends the links. Call it before the session stops; it may be called
 * again. */
void mtp_region_server_hang_up(struct mtp_region_server *server);
void mtp_region_server_close(struct mtp_region_server *server);

#endif
