/* A small text file that lasts between runs, in a folder that other users may be able to write. */
#ifndef MTP_OS_SAVED_FILE_H
#define MTP_OS_SAVED_FILE_H

#include "os/error.h"

#include <sys/types.h>

/* Follows no link, waits for no pipe, and fails if it is no text or does not fit. A file of neither this user
 * nor root is read only if `trusts` accepts its owner. MTP_E_UNAVAILABLE if there is none. The reason calls
 * the file "it". */
int mtp_saved_file_read(const char *path, bool (*trusts)(uid_t owner), char *text, size_t size,
                        struct mtp_error *err);
/* Replaces a file or a link in one step, and nothing else. With `make_folder`, the last folder of the path
 * need not exist. */
int mtp_saved_file_write(const char *path, const char *text, bool make_folder, struct mtp_error *err);

#endif
