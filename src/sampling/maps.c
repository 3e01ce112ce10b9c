#include "sampling/maps.h"

#include "os/file.h"
#include "os/text.h"
#include "sampling/lines.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    APK_ALIGNMENT = 4096,
    APK_SEARCH_BYTES = 128 << 20,
    MAX_MAPS_BYTES = 64 << 20,
};

/* Android maps an app's libraries straight from its APK, where each starts on a page. */
static uint64_t find_elf_offset(int fd, const struct mapping *mapping)
{
    const char *suffix = strrchr(mapping->path, '.');
    if (!suffix || strcmp(suffix, ".apk") != 0)
        return 0;
    for (uint64_t back = 0; back < MTP_MIN(mapping->offset, APK_SEARCH_BYTES); back += APK_ALIGNMENT) {
        char magic[SELFMAG];
        if (pread(fd, magic, SELFMAG, (off_t)(mapping->offset - back)) == SELFMAG &&
            !memcmp(magic, ELFMAG, SELFMAG))
            return mapping->offset - back;
    }
    return 0;
}

/* The path is the measured program's choice, and merely opening a device can do something. */
static void put_identity(struct json *json, const struct mapping *mapping)
{
    struct stat status;
    if (mapping->path[0] != '/' || lstat(mapping->path, &status) || !S_ISREG(status.st_mode))
        return;
    int fd = mtp_open(O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, "%s", mapping->path);
    if (fd < 0)
        return;
    unsigned char start[8192];
    uint64_t elf_offset = find_elf_offset(fd, mapping);
    ssize_t size = pread(fd, start, sizeof start, (off_t)elf_offset);
    close(fd);
    struct build_id id = find_build_id(start, size > 0 ? (size_t)size : 0);
    if (id.size)
        line_hex(json, "build_id", id.bytes, id.size);
    if (elf_offset)
        json_uint(json, "elf_offset", elf_offset);
}

void mapping_write(struct json *json, uint64_t time_ns, pid_t pid, const struct mapping *mapping)
{
    line_begin(json, "map", time_ns, pid);
    json_uint(json, "address", mapping->address);
    json_uint(json, "size", mapping->size);
    json_uint(json, "offset", mapping->offset);
    json_string(json, "path", mapping->path);
    json_bool(json, "executable", mapping->executable);
    if (mapping->executable)
        put_identity(json, mapping);
    json_end_object(json);
}

bool mapping_parse(const char *line, struct mapping *mapping)
{
    uint64_t end;
    char access[5] = "";
    int path_at = 0;
    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping->address, &end, access,
           &mapping->offset, &path_at);
    if (!path_at || end <= mapping->address)
        return false;
    mapping->size = end - mapping->address;
    mapping->executable = access[2] == 'x';
    mapping->path = line[path_at] ? line + path_at : "//anon";
    return true;
}

struct listing {
    struct json *json;
    bool with_data;
};

static pid_t process_of(pid_t tid)
{
    char status[8192];
    const char *field =
        mtp_read_text(status, sizeof status, "/proc/%d/status", tid) ? NULL : strstr(status, "\nTgid:");
    return field ? (pid_t)strtol(field + strlen("\nTgid:"), NULL, 10) : tid;
}

static void list_process(const struct listing *listing, pid_t id)
{
    char *text;
    if (mtp_read_file(&text, MAX_MAPS_BYTES, "/proc/%d/maps", id))
        return;
    pid_t pid = process_of(id);
    struct mapping mapping;
    for (char *rest = text, *line; (line = mtp_next_item(&rest, "\n"));)
        if (mapping_parse(line, &mapping) && (mapping.executable || listing->with_data))
            mapping_write(listing->json, 0, pid, &mapping);
    free(text);
}

static int list_named_process(const char *name, void *listing)
{
    uint64_t pid;
    if (mtp_parse_u64(name, &pid))
        list_process(listing, (pid_t)pid);
    return 0;
}

void mappings_write_existing(struct json *json, pid_t id, bool with_data)
{
    struct listing listing = {json, with_data};
    if (id < 0)
        mtp_list_dir(list_named_process, &listing, "/proc");
    else
        list_process(&listing, id);
}
