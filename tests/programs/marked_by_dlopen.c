/* Marks a region through the shared library named by its argument, which it loads and unloads twice. */
#include "play.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    for (int round = 0; round < 2; round++) {
        void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : 0;
        if (!library)
            return 1;
        int (*begin)(const char *) = (int (*)(const char *))dlsym(library, "mtp_region_begin");
        int (*end)(const char *) = (int (*)(const char *))dlsym(library, "mtp_region_end");
        begin("loaded");
        play_cpu(PLAY_CURRENT_CPU, 6400, 0);
        end("loaded");
        dlclose(library);
    }
    return 0;
}
