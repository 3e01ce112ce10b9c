/* A small text file that lasts between runs, in a folder that other users may be able to write. */
#ifndef MTP_OS_SAVED_FILE_H
#define MTP_OS_SAVED_FILE_H

#include "os/error.h"

#include <sys/types.h>

enum mtp_saved_kind {
    MTP_SAVED_CONFIG,
    MTP_SAVED_CACHE,
};

/* The usual place for a file of that name: the adb shell's folder on Android, else XDG's. False if there is
 * none. */
bool mtp_saved_file_path(enum mtp_saved_kind kind, const char *name, char *path, size_t size);
bool mtp_has_adb_folder(void);
/* For `trusts`: on a phone the shell saves what root and apps read. */
bool mtp_is_adb_shell(uid_t owner);

/* Follows no link, waits for no pipe, and fails if it is no text or does not fit. A file of neither this user
 * nor root is read only if `trusts` accepts its owner. MTP_E_UNAVAILABLE if there is none. The reason calls
 * the file "it". */
int mtp_saved_file_read(const char *path, bool (*trusts)(uid_t owner), char *text, size_t size,
                        struct mtp_error *err);
/* Replaces a file or a link in one step, and nothing else. With `make_folder`, the last folder of the path
 * need not exist. */
int mtp_saved_file_write(const char *path, const char *text, bool make_folder, struct mtp_error *err);

#endif
