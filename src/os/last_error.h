/* The text behind mtp_last_error(). */
#ifndef MTP_OS_LAST_ERROR_H
#define MTP_OS_LAST_ERROR_H

#include "os/error.h"

MTP_PRINTF(1) void mtp_set_last_error(const char *format, ...);

/* Both set the text and give the status. */
#define mtp_refuse(code, ...) (mtp_set_last_error(__VA_ARGS__), code)
int mtp_report(const struct mtp_error *err);

#endif
