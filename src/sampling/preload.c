#include "sampling/preload.h"

#include "agents/settings.h"
#include "os/file.h"
#include "os/loadable.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

int preload_prepare(struct preload *preload, const char *command, const char *address, uint64_t large_bytes,
                    struct mtp_error *err)
{
    char large[24];
    snprintf(large, sizeof large, "%" PRIu64, large_bytes ? large_bytes : AGENT_DEFAULT_LARGE);
    if (!preload_set(preload, AGENT_ADDRESS_VARIABLE, address, NULL) ||
        !preload_set(preload, AGENT_LARGE_VARIABLE, large, NULL))
        return mtp_fail_memory(err);
    char path[PATH_MAX];
    if (mtp_find_loadable(PRELOAD_LIBRARY, command, path, sizeof path, err) ||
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
