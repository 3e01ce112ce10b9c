/* Runs a fuzz target on every file of a folder, so that seeds and past finds are ordinary tests. */
#include "os/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t replayed;

static int replay(const char *name, void *folder)
{
    static uint8_t buffer[1 << 20];
    int fd = mtp_open(O_RDONLY, "%s/%s", (const char *)folder, name);
    ssize_t size = mtp_read_fully(fd, buffer, sizeof buffer);
    mtp_close(&fd);
    /* A block of the exact size, so that ASan sees a read past its end. */
    uint8_t *data = size > 0 ? malloc((size_t)size) : NULL;
    if (!data)
        return 1;
    memcpy(data, buffer, (size_t)size);
    LLVMFuzzerTestOneInput(data, (size_t)size);
    free(data);
    replayed++;
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && mtp_list_dir(replay, argv[1], "%s", argv[1]) == 0 && replayed > 0)
        return 0;
    fputs("needs a folder of inputs, none of them empty\n", stderr);
    return 1;
}
