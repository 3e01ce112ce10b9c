/* The agents' libraries, and the environment that loads them into a command. */
#ifndef MTP_SAMPLING_PRELOAD_H
#define MTP_SAMPLING_PRELOAD_H

#include "os/error.h"

#define PRELOAD_LIBRARY "libmemtraffic-malloc.so"

/* It starts zeroed. */
struct preload {
    char *env[8]; /* ends with NULL */
    size_t count;
};

/* Sets NAME to `value`, ahead of what our own environment has there if `separator` is not NULL. */
bool preload_set(struct preload *preload, const char *name, const char *value, const char *separator);
/* A `large_bytes` of 0 is the default. The address is passed on even if there is no recorder to load. */
int preload_prepare(struct preload *preload, const char *command, const char *address, uint64_t large_bytes,
                    struct mtp_error *err);
void preload_free(struct preload *preload);

#endif
