/* The packets of the GDB manual's "Remote Protocol", without acknowledgements. */
#ifndef MTP_HOOKS_GDB_REMOTE_H
#define MTP_HOOKS_GDB_REMOTE_H

#include "os/base.h"

bool gdb_send(int socket, const char *body);
/* Both give a body that lasts until the next one, or "" once the server has gone. */
const char *gdb_receive(int socket);
MTP_PRINTF(2) const char *gdb_ask(int socket, const char *format, ...);

/* The body of `$BODY#SUM`, with its runs written out and cut to fit. */
void gdb_unpack(const char *packet, char *body, size_t size);
/* Returns how many bytes there were, up to `size`. */
size_t gdb_from_hex(const char *text, void *buffer, size_t size);

#endif
