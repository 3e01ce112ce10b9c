#include "sampling/hotspot_attach.h"
#include "sampling/sample_events.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct sample_event event;
    struct mtp_error err;
    if (!sample_event_of_droidperf(text, &event) && (!event.period || !event.name[0]))
        abort();
    if (hotspot_check_reply(text, &err) && !err.reason[0])
        abort();
    free(text);
    return 0;
}
