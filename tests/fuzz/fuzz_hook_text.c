#include "hooks/detour.h"
#include "hooks/gdb_remote.h"
#include "hooks/names.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned char code[LONGEST_INSTRUCTION] = {0};
    memcpy(code, data, MTP_MIN(size, sizeof code));
    struct detour near = {0x10000}, far = {UINT64_C(1) << 40};
    detour_x86_64(&near, code, 0x400000);
    detour_arm64(&far, code, 0x400000);
    if (near.size > DETOUR_BYTES || far.size > DETOUR_BYTES)
        abort();

    char *text = strndup((const char *)data, size), plain[MAX_FUNCTION_NAME];
    if (!text)
        return 0;
    struct function_name name;
    name_parse(text, &name);
    if (!name_matches(&name, text))
        abort();
    plain_name_of(text, plain);
    gdb_unpack(text, plain, 64);
    gdb_from_hex(plain, code, sizeof code);
    free(text);
    return 0;
}
