/* A private folder that another program writes files into. An int result is negative errno on failure. */
#ifndef MTP_OS_FOLDER_H
#define MTP_OS_FOLDER_H

#include "os/base.h"

#include <limits.h>

/* Makes `parent`/`prefix`XXXXXX, and gives its absolute path. After a failure `path` is as it was. */
int mtp_folder_make(const char *parent, const char *prefix, char path[PATH_MAX]);
/* With the files in it. */
void mtp_folder_remove(const char *path);
void mtp_folder_delete(const char *path, const char *name);
/* As mtp_read_file, but -EINVAL for a link, a pipe or anything else that is no plain file. */
int mtp_folder_read(const char *path, const char *name, size_t limit, char **text);

/* A descriptor for the next function. */
int mtp_folder_watch(const char *path);
/* Visits a file's name once for each time that a writer has closed it since the last call. Does not wait. */
void mtp_folder_visit_written(int watch, void (*visit)(const char *name, void *user), void *user);

#endif
