/* Doorbells between processes that do not know each other: datagram sockets in the abstract namespace, whose
 * messages say nothing. No call waits. */
#ifndef MTP_OS_MAILBOX_H
#define MTP_OS_MAILBOX_H

#include "os/base.h"

/* A descriptor, or negative errno. With no name it can only send. */
int mtp_mailbox_open(const char *name);
/* Whether a mailbox of this name is open. */
bool mtp_mailbox_find(int sender, const char *name, bool ring);
/* Whether anybody has rung since the last call. */
bool mtp_mailbox_empty(int mailbox);
/* A number that all processes agree on for this file, to build a name from; 0 if the file cannot be seen. */
uint64_t mtp_file_identity(const char *path);

#endif
