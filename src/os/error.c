#include "os/error.h"

#include "os/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int status_of(int errnum)
{
    switch (errnum) {
    case EACCES:
    case EPERM:
        return MTP_E_DENIED;
    case ENOENT:
    case ENODEV:
    case ENOSYS:
        return MTP_E_UNAVAILABLE;
    case ENOMEM:
        return MTP_E_NO_MEMORY;
    case EBUSY:
        return MTP_E_BUSY;
    case EMFILE:
    case ENFILE:
        return MTP_E_LIMIT;
    default:
        return MTP_E_IO;
    }
}

int mtp_fail(struct mtp_error *err, int code, const char *format, ...)
{
    MTP_FORMAT(err->reason, sizeof err->reason, format);
    err->fix[0] = '\0';
    return err->code = code;
}

int mtp_fail_errno(struct mtp_error *err, int errnum, const char *format, ...)
{
    MTP_FORMAT(err->reason, sizeof err->reason, format);
    mtp_append(err->reason, sizeof err->reason, ": %s", strerror(abs(errnum)));
    err->fix[0] = '\0';
    return err->code = status_of(abs(errnum));
}

int mtp_suggest(struct mtp_error *err, const char *format, ...)
{
    MTP_FORMAT(err->fix, sizeof err->fix, format);
    return err->code;
}
