#include "os/last_error.h"

#include "os/text.h"
#include "os/thread_slot.h"

enum {
    TEXT_SIZE = sizeof(struct mtp_error) + 16
};

static struct mtp_thread_slot text_slot;

const char *mtp_last_error(void)
{
    const char *text = mtp_thread_slot(&text_slot, TEXT_SIZE);
    return text ? text : "out of memory";
}

void mtp_set_last_error(const char *format, ...)
{
    char *text = mtp_thread_slot(&text_slot, TEXT_SIZE);
    if (text)
        MTP_FORMAT(text, TEXT_SIZE, format);
}

int mtp_report(const struct mtp_error *err)
{
    return mtp_refuse(err->code, "%s%s%s", err->reason, err->fix[0] ? "; fix: " : "", err->fix);
}
