#include "sources/units.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct mtp_units units;
    struct mtp_error err;
    if (text && mtp_units_parse(text, "Pixel 6", &units, &err) == 0)
        for (size_t i = 0; i < units.count; i++)
            if (!(units.items[i].bytes >= MTP_LEAST_UNIT && units.items[i].bytes <= MTP_MOST_UNIT))
                abort();
    free(text);
    return 0;
}
