/* The file is a heading that names the boot, and a line for each probe. A probe that was disturbed therefore
 * does no lasting harm, and a home folder may be shared between machines. */
#include "cpu/probe_cache.h"

#include "os/file.h"
#include "os/saved_file.h"
#include "os/text.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>

#define FILE_NAME "memtraffic.probes"
#define HEADING "# Bytes for a thousand counts, as memtraffic probed them in boot "

enum {
    TEXT_SIZE = 2048,
    KEY_SIZE = 32,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char text[TEXT_SIZE];
static bool has_boot_id;

static void load_once(void)
{
    char boot[48];
    char path[PATH_MAX];
    char saved[TEXT_SIZE];
    struct mtp_error ignored;
    if (text[0])
        return;
    has_boot_id = mtp_read_text(boot, sizeof boot, "/proc/sys/kernel/random/boot_id") == 0;
    snprintf(text, sizeof text, HEADING "%s\n", has_boot_id ? boot : "");
    if (has_boot_id && mtp_saved_file_path(MTP_SAVED_CACHE, FILE_NAME, path, sizeof path) &&
        mtp_saved_file_read(path, mtp_is_adb_shell, saved, sizeof saved, &ignored) == 0 &&
        mtp_starts_with(saved, text))
        mtp_copy(text, sizeof text, saved);
}

/* The start of the probe's line, which is also put in `key`; or NULL. */
static char *find_line(uint32_t midr, bool user_only, char key[KEY_SIZE])
{
    snprintf(key, KEY_SIZE, "\n0x%08x %s ", (unsigned)midr, user_only ? "user" : "all");
    load_once();
    return strstr(text, key);
}

/* A fork may leave the lock held for good, so whoever finds it taken does without the cache. */
bool mtp_probe_cache_find(uint32_t midr, bool user_only, struct mtp_width_probe *probe)
{
    char key[KEY_SIZE];
    char events[16];
    char number[24];
    char end = '\0';
    uint64_t thousandths;
    if (pthread_mutex_trylock(&lock))
        return false;
    const char *line = find_line(midr, user_only, key);
    bool found = line && sscanf(line + strlen(key), "%15s %23s%c", events, number, &end) == 3 &&
                 end == '\n' && mtp_parse_u64(number, &thousandths);
    pthread_mutex_unlock(&lock);
    if (found)
        *probe = (struct mtp_width_probe){(double)thousandths / 1000, .split = !strcmp(events, "split")};
    return found;
}

void mtp_probe_cache_add(uint32_t midr, bool user_only, const struct mtp_width_probe *probe)
{
    char key[KEY_SIZE];
    char path[PATH_MAX];
    struct mtp_error ignored;
    if (pthread_mutex_trylock(&lock))
        return;
    char *line = find_line(midr, user_only, key);
    if (line) {
        const char *rest = line + 1 + strcspn(line + 1, "\n");
        memmove(line, rest, strlen(rest) + 1);
    }
    mtp_trim(text);
    mtp_append(text, sizeof text, "%s%s %llu\n", key, probe->split ? "split" : "combined",
               (unsigned long long)(probe->bytes_per_count * 1000));
    if (has_boot_id && mtp_saved_file_path(MTP_SAVED_CACHE, FILE_NAME, path, sizeof path))
        mtp_saved_file_write(path, text, true, &ignored);
    pthread_mutex_unlock(&lock);
}
