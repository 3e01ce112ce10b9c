#include "sources/mali/peers.h"

#include "os/file.h"
#include "os/mailbox.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SEATS = 8
};

struct mailbox_name {
    char text[48];
};

static struct mailbox_name name_of(const struct mtp_mali_peers *peers, unsigned seat)
{
    struct mailbox_name name;
    snprintf(name.text, sizeof name.text, "memtraffic-mali-%" PRIx64 "-%u", peers->gpu, seat);
    return name;
}

static unsigned find_peers(const struct mtp_mali_peers *peers, bool ring)
{
    unsigned taken = 0;
    for (unsigned seat = 0; seat < SEATS; seat++)
        if (seat != peers->seat && mtp_mailbox_find(peers->sender, name_of(peers, seat).text, ring))
            taken |= 1U << seat;
    return taken;
}

void mtp_mali_peers_join(struct mtp_mali_peers *peers, const char *node)
{
    *peers = (struct mtp_mali_peers){
        .joined = true, .gpu = mtp_file_identity(node), .mailbox = -1, .sender = mtp_mailbox_open(NULL)};
    while (peers->seat < SEATS && (peers->mailbox = mtp_mailbox_open(name_of(peers, peers->seat).text)) < 0)
        peers->seat++;
    peers->seats_taken = find_peers(peers, true);
}

void mtp_mali_peers_warn(const struct mtp_mali_peers *peers)
{
    if (peers->joined)
        find_peers(peers, true);
}

bool mtp_mali_peers_changed(struct mtp_mali_peers *peers)
{
    if (!peers->joined)
        return false;
    bool rang = mtp_mailbox_empty(peers->mailbox);
    unsigned before = peers->seats_taken;
    if (rang || before)
        peers->seats_taken = find_peers(peers, false);
    return rang || peers->seats_taken != before;
}

void mtp_mali_peers_leave(struct mtp_mali_peers *peers)
{
    if (!peers->joined)
        return;
    find_peers(peers, true);
    mtp_close(&peers->mailbox);
    mtp_close(&peers->sender);
    peers->joined = false;
}
