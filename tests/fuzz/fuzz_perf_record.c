#include "sampling/perf_records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    struct json json = {.out = nowhere};
    perf_record_write(&json, &(struct sample_layout){0}, 0, data, size);
    perf_record_write(&json, &(struct sample_layout){.has_address = true, .register_count = 17}, 0, data,
                      size);
    return 0;
}
