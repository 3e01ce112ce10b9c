/* The libraries that come with the program, to be loaded into the one that is measured. */
#ifndef MTP_OS_LOADABLE_H
#define MTP_OS_LOADABLE_H

#include "os/error.h"

/* The path of `file`: beside this program, or in ../lib/memtraffic. If `command` is a program of the other
 * word size, it is the one in the folder 32/ or 64/ there, since bionic starts no program whose LD_PRELOAD
 * fails. `command` is looked up in PATH, and may be /proc/PID/exe or NULL. */
int mtp_find_loadable(const char *file, const char *command, char *path, size_t size, struct mtp_error *err);

#endif
