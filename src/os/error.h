/* A failure with its cause and its remedy. */
#ifndef MTP_OS_ERROR_H
#define MTP_OS_ERROR_H

#include "memtraffic.h"
#include "os/base.h"

struct mtp_error {
    int code;         /* enum mtp_status */
    char reason[400]; /* lower case, no full stop */
    char fix[400];    /* the command or flag that would help, or "" */
};

/* Both return the status, and clear the fix. */
MTP_PRINTF(3) int mtp_fail(struct mtp_error *err, int code, const char *format, ...);
/* Appends the system's words for `errnum` (of either sign) and picks the status from it. */
MTP_PRINTF(3) int mtp_fail_errno(struct mtp_error *err, int errnum, const char *format, ...);
/* Adds the remedy after a failure, and returns the status again. */
MTP_PRINTF(2) int mtp_suggest(struct mtp_error *err, const char *format, ...);

static inline int mtp_fail_memory(struct mtp_error *err)
{
    mtp_fail(err, MTP_E_NO_MEMORY, "out of memory");
    return MTP_E_NO_MEMORY;
}

#endif
