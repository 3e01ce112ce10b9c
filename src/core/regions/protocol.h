/* What a marked program and memtraffic say to each other. A program may hold a library older than the
 * memtraffic that runs it, so any change here, or to the ring or its events, needs a new version beside this
 * one.
 *
 * The program sends a hello. It gets a welcome with the ring's descriptor, and then each direct group with
 * its own. From then on it sends one-byte requests. */
#ifndef MTP_CORE_REGIONS_PROTOCOL_H
#define MTP_CORE_REGIONS_PROTOCOL_H

#include "core/regions/ring.h"

/* Its value is the socket's name, a colon, and the token. */
#define MTP_LINK_VARIABLE "MEMTRAFFIC_SOCKET"
#define MTP_LINK_VERSION 1
#define MTP_TOKEN_LENGTH 32
#define MTP_MAX_LINK_GROUPS MTP_MAX_CPUS

struct mtp_hello {
    uint32_t version;
    char token[MTP_TOKEN_LENGTH]; /* anyone can see the socket's name, but only the command its environment */
};

struct mtp_welcome {
    uint32_t version;
    uint32_t row_count, served_rows;
    uint32_t first_direct_row, direct_row_count, group_count;
    uint32_t under_model;
};

enum mtp_link_request {
    MTP_LINK_DRAIN = 'd', /* no reply */
    MTP_LINK_READ = 'r',  /* the reply is the served rows */
};

struct mtp_served_reply {
    uint32_t read_rows, unused;
    uint64_t bytes[MTP_MAX_ROWS][MTP_DIRECTIONS];
};

_Static_assert(sizeof(struct mtp_marker_event) == 680 && sizeof(struct mtp_direct_group) == 36,
               "these layouts are version 1 of the link");

#endif
