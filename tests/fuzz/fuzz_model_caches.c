#include "sources/model/caches.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    if (!text)
        return 0;
    struct mtp_model_cache caches[MTP_MODEL_CACHES];
    struct mtp_error err;
    mtp_model_parse_caches(text, caches, &err);
    free(text);
    return 0;
}
