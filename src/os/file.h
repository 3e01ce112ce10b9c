/* Files, sysfs and device nodes. An int result is negative errno on failure. Descriptors are close-on-exec.
 */
#ifndef MTP_OS_FILE_H
#define MTP_OS_FILE_H

#include "os/base.h"

#include <sys/types.h>

/* The path of each of these is a printf format. */
MTP_PRINTF(2) int mtp_open(int flags, const char *path, ...);
MTP_PRINTF(1) bool mtp_exists(const char *path, ...);
/* A short file without its trailing white space. -EOVERFLOW if it does not fit. */
MTP_PRINTF(3) int mtp_read_text(char *buffer, size_t size, const char *path, ...);
/* A file that holds one decimal or 0x number. -EINVAL if it holds anything else. */
MTP_PRINTF(2) int mtp_read_u64(uint64_t *value, const char *path, ...);
/* A whole file, terminated; the caller frees it. -EFBIG past `limit` bytes. */
MTP_PRINTF(3) int mtp_read_file(char **text, size_t limit, const char *path, ...);

/* As mtp_read_u64, from the start of a sysfs attribute that is kept open. */
int mtp_reread_u64(int fd, uint64_t *value);
bool mtp_is_writable(const char *path);
/* The absolute path of the program that is running; "" after a failure. */
int mtp_own_program(char *path, size_t size);
/* The path of code that comes with the program, from a `name` relative to its folder. We may be root where
 * others can write, so it is -EPERM if the file is neither the program's owner's, ours nor root's. */
int mtp_find_companion(const char *name, char *path, size_t size);
/* Writes to a file that exists, such as a sysfs attribute. Safe in a signal handler. */
int mtp_write_text(const char *path, const char *text);

/* Calls `visit` for each name but . and .., in sorted order. A non-zero return ends the walk and is passed
 * on. */
MTP_PRINTF(3) int mtp_list_dir(int (*visit)(const char *name, void *user), void *user, const char *path, ...);

/* These retry EINTR. */
ssize_t mtp_read(int fd, void *buffer, size_t size);
/* Until the buffer is full or the input ends. */
ssize_t mtp_read_fully(int fd, void *buffer, size_t size);
int mtp_write_all(int fd, const void *data, size_t size);
/* The driver's own result if that is not negative. */
int mtp_ioctl(int fd, unsigned long request, void *argument);

/* The same with no retry, for a request that does something even when it is interrupted. */
int mtp_ioctl_once(int fd, unsigned long request, void *argument);

/* Bytes that nobody can guess, from /dev/urandom. */
int mtp_read_random(void *buffer, size_t size);

/* Closes *fd unless it is negative, and sets it to -1. */
void mtp_close(int *fd);
/* Lifts the soft limit on descriptors to the hard one. False if there was nothing to gain. */
bool mtp_raise_fd_limit(void);

#endif
