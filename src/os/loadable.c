#include "os/loadable.h"

#include "os/child.h"
#include "os/file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    OWN_BITS = sizeof(void *) * CHAR_BIT
};

/* A script's interpreter is the system's own, as we are. */
static int word_bits(const char *command)
{
    char path[PATH_MAX];
    if (!command || mtp_find_program(command, path, sizeof path))
        return OWN_BITS;
    unsigned char start[EI_NIDENT];
    int fd = mtp_open(O_RDONLY | O_NONBLOCK, "%s", path);
    bool is_elf =
        fd >= 0 && mtp_read_fully(fd, start, sizeof start) == sizeof start && !memcmp(start, ELFMAG, SELFMAG);
    mtp_close(&fd);
    return !is_elf ? OWN_BITS : start[EI_CLASS] == ELFCLASS32 ? 32 : 64;
}

int mtp_find_loadable(const char *file, const char *command, char *path, size_t size, struct mtp_error *err)
{
    static const char *const places[] = {"", "../lib/memtraffic/", "../lib64/memtraffic/"};
    int bits = word_bits(command);
    const char *folder = bits == OWN_BITS ? "" : bits == 32 ? "32/" : "64/";
    int rc = -ENOENT;
    for (size_t i = 0; i < MTP_COUNT(places) && rc && rc != -EPERM; i++) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "%s%s%s", places[i], folder, file);
        rc = mtp_find_companion(name, path, size);
    }
    if (rc == 0)
        return 0;
    if (rc == -EPERM)
        return mtp_fail(err, MTP_E_DENIED, "%s belongs to another user, so it is not loaded", path);
    char program[PATH_MAX];
    mtp_own_program(program, sizeof program);
    if (bits == OWN_BITS)
        mtp_fail(err, MTP_E_UNAVAILABLE, "%s is not beside %s", file, program);
    else
        mtp_fail(err, MTP_E_UNAVAILABLE, "%s is a %d-bit program, and %s%s is not beside %s", command, bits,
                 folder, file, program);
    return mtp_suggest(err, "put it there; on an Android phone, --adb does that");
}
