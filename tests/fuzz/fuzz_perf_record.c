#include "sampling/perf_records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    struct json json = {.out = nowhere};
    perf_record_write(&json, &(struct sample_layout){0}, 0, data, size);
    static struct code_filter code;
    static const struct register_set registers = {"x86-64", 0xff01ff, 7, 6, 8};
    struct sample_layout full = {
        .has_address = true, .objects = true, .registers = &registers, .stack_bytes = 8, .code = &code};
    perf_record_write(&json, &full, 0, data, size);
    return 0;
}
