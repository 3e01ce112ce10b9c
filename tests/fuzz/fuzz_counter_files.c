#include "sources/dram/counter_file.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct mtp_counter_file *const files[] = {&mtp_swpm_file, &mtp_wow_file, &mtp_wow_profile_file,
                                                    &mtp_llcc_file};
    for (size_t i = 0; i < MTP_COUNT(files); i++) {
        char *text = strndup((const char *)data, size);
        struct mtp_file_reading reading;
        if (text && files[i]->parse(text, &reading) && reading.row_count &&
            !files[i]->rows[reading.row_count - 1].name)
            abort();
        free(text);
    }
    return 0;
}
