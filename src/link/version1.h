/* Programs that were linked with the static library of memtraffic 0.1.0 speak version 1 of the link.
 *
 * Such a program is told that there is one row, which only memtraffic can read. What it gets as that row's
 * bytes is a ticket, which comes back in its marker and stands for a whole reading that we kept. */
#ifndef MTP_LINK_VERSION1_H
#define MTP_LINK_VERSION1_H

#include "link/exchange.h"
#include "link/ring.h"

struct mtp_version1;

/* After its hello. NULL if it could not be welcomed. */
struct mtp_version1 *mtp_version1_welcome(int socket, const struct mtp_link_totals *totals);
/* Serves what has come over the socket. 0 or negative errno, which is -EPIPE once the program has hung up. */
int mtp_version1_answer(struct mtp_version1 *link, int socket);
/* As mtp_ring_read. */
enum mtp_ring_outcome mtp_version1_read(struct mtp_version1 *link, bool writers_gone, uint64_t *copy,
                                        struct mtp_record *record);
uint32_t mtp_version1_lost(const struct mtp_version1 *link);
void mtp_version1_close(struct mtp_version1 *link);

#endif
