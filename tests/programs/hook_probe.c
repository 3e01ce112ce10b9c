/* Lets other tools judge what the tracer makes of real code. It answers each line of its input:
 *   hook_probe names    a symbol: its plain name, or nothing
 *   hook_probe x86      16 bytes in hex: its detour in hex, or nothing */
#include "hooks/detour.h"
#include "hooks/gdb_remote.h"
#include "hooks/names.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static char line[1 << 16];
    while (argc > 1 && fgets(line, sizeof line, stdin)) {
        char plain[MAX_FUNCTION_NAME];
        unsigned char code[LONGEST_INSTRUCTION] = {0};
        struct detour detour = {0};
        line[strcspn(line, "\n")] = '\0';
        if (!strcmp(argv[1], "names") && plain_name_of(line, plain))
            fputs(plain, stdout);
        else if (!strcmp(argv[1], "x86") && gdb_from_hex(line, code, sizeof code) &&
                 detour_x86_64(&detour, code, 0))
            for (size_t i = 0; i < detour.size; i++)
                printf("%02x", detour.code[i]);
        putchar('\n');
    }
    return 0;
}
