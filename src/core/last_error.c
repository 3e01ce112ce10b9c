#include "core/last_error.h"

#include "os/text.h"

static _Thread_local char last_error[sizeof(struct mtp_error) + 16];

const char *mtp_last_error(void)
{
    return last_error;
}

void mtp_set_last_error(const char *format, ...)
{
    MTP_FORMAT(last_error, sizeof last_error, format);
}

int mtp_report(const struct mtp_error *err)
{
    return mtp_refuse(err->code, "%s%s%s", err->reason, err->fix[0] ? "; fix: " : "", err->fix);
}
