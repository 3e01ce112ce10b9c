#include "os/clock.h"
#include "sources/adreno/tally.h"

#include <stdlib.h>
#include <string.h>

/* Each step is a byte for the power, and a value. No reply may pass for over 128 GB in 20 ms. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mtp_adreno_tally tally = {0};
    struct mtp_kgsl_reading reading = {.group = MTP_KGSL_GROUP_BUS};
    for (size_t at = 0; at + 1 + sizeof reading.value <= size; at += 1 + sizeof reading.value) {
        memcpy(&reading.value, data + at + 1, sizeof reading.value);
        mtp_adreno_advance(&tally, &reading, 1, (enum mtp_adreno_power)(data[at] % 4), 20 * MTP_MILLISECOND);
        if (tally.rise > UINT32_MAX)
            abort();
    }
    return 0;
}
