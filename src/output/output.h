/* The files that we write results to. */
#ifndef MTP_OUTPUT_OUTPUT_H
#define MTP_OUTPUT_OUTPUT_H

#include "os/error.h"

#include <stdio.h>

enum earlier_file {
    OUTPUT_REPLACE, /* its content stays until output_begin */
    OUTPUT_KEEP,    /* output_begin renames it to PATH.1, or the next free number */
};

struct output {
    FILE *stream;
    const char *name; /* for messages */
    const char *path; /* NULL unless it is a regular file */
    enum earlier_file earlier;
    bool created, begun;
    int write_errno;
};

/* Makes sure that `path` can be written, and changes nothing that is there. "-" is standard output.
 * Refuses links that somebody else could have planted. */
int output_open(struct output *output, const char *path, enum earlier_file earlier, struct mtp_error *err);
/* A descriptor that is already open, such as standard error. It is not closed. */
int output_adopt(struct output *output, int fd, const char *name, struct mtp_error *err);
/* Call once there is something to write. Only now does an earlier file make way, and `stream` may change.
 * A file that another run is writing is always kept. */
int output_begin(struct output *output, struct mtp_error *err);
/* Keeps the cause of a failure for output_close. */
void output_flush(struct output *output);
/* Reports any write that failed. A file that was created but never begun is removed. */
int output_close(struct output *output, struct mtp_error *err);

#endif
