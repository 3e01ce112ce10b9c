/* A large file of which little is read. */
#ifndef MTP_HOOKS_FILE_VIEW_H
#define MTP_HOOKS_FILE_VIEW_H

#include "os/base.h"

struct file_view {
    const unsigned char *bytes;
    size_t size;
};

/* A regular file, from `offset` on. False if it cannot be mapped. */
bool view_open(const char *path, uint64_t offset, struct file_view *file);
void view_close(struct file_view *file);

#endif
