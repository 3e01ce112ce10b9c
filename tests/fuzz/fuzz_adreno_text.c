#include "os/text.h"
#include "sources/adreno/activity.h"
#include "sources/adreno/chips.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *stats = strndup((const char *)data, size);
    char *busy = strndup((const char *)data, size);
    if (stats && busy) {
        uint32_t group, countable;
        uint64_t value;
        struct mtp_adreno_load load;
        struct mtp_error err;
        mtp_adreno_parse_event(stats, MTP_ADRENO_A8XX, &group, &countable, &err);
        mtp_adreno_parse_clock_stats(stats, &value);
        mtp_adreno_parse_gpubusy(busy, &load);
    }
    free(stats);
    free(busy);
    return 0;
}
