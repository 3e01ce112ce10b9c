#include "os/pmu.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    if (!text)
        return 0;
    struct mtp_pmu_format format;
    uint64_t config[MTP_PMU_CONFIGS] = {0};
    double scale;
    if (mtp_pmu_parse_format(text, &format))
        mtp_pmu_set_term(&format, size, config);
    mtp_pmu_parse_scale(text, &scale);
    free(text);
    return 0;
}
