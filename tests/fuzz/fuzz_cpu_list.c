#include "os/cpuset.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct mtp_cpuset set;
    struct mtp_cpuset again;
    if (mtp_cpuset_parse(text, &set)) {
        struct mtp_cpu_list list = mtp_cpuset_list(&set);
        bool whole = strlen(list.text) + 1 < sizeof list.text;
        if (whole && (!mtp_cpuset_parse(list.text, &again) || memcmp(&set, &again, sizeof set) != 0))
            abort();
    }
    free(text);
    return 0;
}
