#include "sampling/maps.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct build_id id = find_build_id(data, size);
    if (id.size && (id.bytes < data || id.bytes + id.size > data + size))
        abort();
    char *line = strndup((const char *)data, size);
    struct mapping mapping;
    if (line && mapping_parse(line, &mapping) && !mapping.path[0])
        abort();
    free(line);
    return 0;
}
