/* The private folder in which Valgrind leaves its profiles and logs. */
#ifndef MTP_SOURCES_MODEL_FOLDER_H
#define MTP_SOURCES_MODEL_FOLDER_H

#include "os/error.h"

#include <limits.h>

/* Valgrind adds ".PID" and mostly ".NUMBER" to these. */
#define MTP_MODEL_PROFILE "profile"
#define MTP_MODEL_LOG "log"
/* The start of the names of its gdbserver's pipes. */
#define MTP_MODEL_DEBUG_PIPE "debug"

struct mtp_model_folder {
    char path[PATH_MAX]; /* absolute, because the command may change its directory; "" if there is none */
    int watch;           /* negative if the folder cannot be watched */
    uint64_t parts_written;
};

struct mtp_model_file {
    int pid;
    uint64_t number; /* or 0. A profile with a number is a part, written before the process ended */
};

int mtp_model_folder_create(struct mtp_model_folder *folder, struct mtp_error *err);
void mtp_model_folder_remove(struct mtp_model_folder *folder);

/* Whether `name` is a file of this kind. */
bool mtp_model_file_is(const char *name, const char *kind, struct mtp_model_file *file);
/* The text of a plain file; the caller frees it. 0 or negative errno. */
int mtp_model_folder_read(const struct mtp_model_folder *folder, const char *name, char **text);
void mtp_model_folder_delete(const struct mtp_model_folder *folder, const char *name);
/* How many parts are known to have been written so far. Numbers start again at an exec, so a part that was
 * not collected in time can be overwritten. */
uint64_t mtp_model_folder_parts_written(struct mtp_model_folder *folder);

#endif
