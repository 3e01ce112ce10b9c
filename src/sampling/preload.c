#include "sampling/preload.h"

#include "agents/protocol.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int preload_find_library(const char *file, char *path, size_t size, struct mtp_error *err)
{
    static const char *const places[] = {"", "../lib/memtraffic/", "../lib64/memtraffic/"};
    int rc = -ENOENT;
    for (size_t i = 0; i < MTP_COUNT(places) && rc && rc != -EPERM; i++) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "%s%s", places[i], file);
        rc = mtp_find_companion(name, path, size);
    }
    if (rc == 0)
        return 0;
    if (rc == -EPERM)
        return mtp_fail(err, MTP_E_DENIED, "%s belongs to another user, so it is not loaded", path);
    char program[PATH_MAX];
    mtp_own_program(program, sizeof program);
    mtp_fail(err, MTP_E_UNAVAILABLE, "%s is not beside %s", file, program);
    return mtp_suggest(err, "put it there; for a phone, build it with the NDK");
}

bool preload_set(struct preload *preload, const char *name, const char *value, const char *separator)
{
    const char *earlier = separator ? getenv(name) : NULL;
    bool keeps = earlier && earlier[0];
    char *entry;
    if (preload->count + 1 == MTP_COUNT(preload->env) ||
        asprintf(&entry, "%s=%s%s%s", name, value, keeps ? separator : "", keeps ? earlier : "") < 0)
        return false;
    preload->env[preload->count++] = entry;
    return true;
}

/* LD_PRELOAD has no way to quote, so such a path is given as a descriptor that we hold until we exit. */
static int make_path_plain(char *path, size_t size, struct mtp_error *err)
{
    if (!strpbrk(path, " :$"))
        return 0;
    int fd = mtp_open(O_RDONLY, "%s", path);
    if (fd < 0)
        return mtp_fail_errno(err, fd, "cannot open %s", path);
    snprintf(path, size, "/proc/%d/fd/%d", (int)getpid(), fd);
    return 0;
}

int preload_prepare(struct preload *preload, const char *address, uint64_t large_bytes, struct mtp_error *err)
{
    char large[24];
    snprintf(large, sizeof large, "%" PRIu64, large_bytes ? large_bytes : AGENT_DEFAULT_LARGE);
    if (!preload_set(preload, AGENT_ADDRESS_VARIABLE, address, NULL) ||
        !preload_set(preload, AGENT_LARGE_VARIABLE, large, NULL))
        return mtp_fail_memory(err);
    char path[PATH_MAX];
    if (preload_find_library(PRELOAD_LIBRARY, path, sizeof path, err) ||
        make_path_plain(path, sizeof path, err))
        return err->code;
    /* AddressSanitizer would end a program in which it is not the first library. */
    bool set = preload_set(preload, "ASAN_OPTIONS", "verify_asan_link_order=0", ":") &&
               preload_set(preload, "LD_PRELOAD", path, ":");
    return set ? 0 : mtp_fail_memory(err);
}

void preload_free(struct preload *preload)
{
    while (preload->count)
        free(preload->env[--preload->count]);
}
