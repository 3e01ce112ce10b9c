#include "sampling/maps.h"

#include "os/file.h"
#include "os/text.h"
#include "sampling/lines.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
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
static int open_if_mapped(const char *path, const struct mapping *mapping, struct stat *status)
{
    int place = mtp_open(O_PATH, "%s", path);
    if (place < 0)
        return place;
    /* Overlays and subvolumes give stat a device of their own, which has major number 0. */
    bool same = fstat(place, status) == 0 && S_ISREG(status->st_mode) && status->st_ino == mapping->inode &&
                (status->st_dev == mapping->device || major(status->st_dev) == 0);
    int fd = same ? mtp_open(O_RDONLY | O_NONBLOCK, "/proc/self/fd/%d", place) : -ENOENT;
    close(place);
    return fd;
}

/* In a container, or after an upgrade, the path leads us to another file or to none. The kernel has other
 * ways to it for as long as the process lives; the first is for root alone. */
static int open_through_process(pid_t id, const struct mapping *mapping, struct stat *status)
{
    char ways[3][PATH_MAX + 32];
    snprintf(ways[0], sizeof ways[0], "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, id, mapping->address,
             mapping->address + mapping->size);
    snprintf(ways[1], sizeof ways[1], "/proc/%d/root%s", id, mapping->path);
    snprintf(ways[2], sizeof ways[2], "/proc/%d/exe", id);
    int fd = -ENOENT;
    for (size_t i = 0; i < MTP_COUNT(ways) && fd < 0; i++)
        fd = open_if_mapped(ways[i], mapping, status);
    return fd;
}

static void put_build_id(struct json *json, int fd, const struct mapping *mapping)
{
    unsigned char start[8192];
    uint64_t elf_offset = find_elf_offset(fd, mapping);
    ssize_t size = pread(fd, start, sizeof start, (off_t)elf_offset);
    struct build_id id = find_build_id(start, size > 0 ? (size_t)size : 0);
    if (id.size)
        line_hex(json, "build_id", id.bytes, id.size);
    if (elf_offset)
        json_uint(json, "elf_offset", elf_offset);
}

static void put_identity(struct json *json, pid_t id, const struct mapping *mapping)
{
    struct stat ours = {0};
    struct stat theirs = {0};
    int at_path = open_if_mapped(mapping->path, mapping, &ours);
    bool certain = at_path >= 0 && ours.st_dev == mapping->device;
    int through_process = certain ? -1 : open_through_process(id, mapping, &theirs);
    if (at_path < 0 || (through_process >= 0 && theirs.st_dev != ours.st_dev))
        json_bool(json, "elsewhere", true);
    int fd = through_process >= 0 ? through_process : at_path;
    if (fd >= 0)
        json_uint(json, "file_size", (uint64_t)(fd == at_path ? ours.st_size : theirs.st_size));
    if (fd >= 0 && mapping->executable)
        put_build_id(json, fd, mapping);
    mtp_close(&at_path);
    mtp_close(&through_process);
}

void mapping_write(struct json *json, struct code_filter *code, uint64_t time_ns, pid_t pid,
                   const struct mapping *mapping)
{
    if (code && mapping->executable)
        code_filter_add(code, mapping->address, mapping->size);
    line_begin(json, "map", time_ns, pid);
    json_uint(json, "address", mapping->address);
    json_uint(json, "size", mapping->size);
    json_uint(json, "offset", mapping->offset);
    json_string(json, "path", mapping->path);
    json_bool(json, "executable", mapping->executable);
    if (mapping->inode && mapping->path[0] == '/')
        put_identity(json, mapping->tid ? mapping->tid : pid, mapping);
    json_end_object(json);
}

bool mapping_parse(const char *line, struct mapping *mapping)
{
    uint64_t end;
    char access[5] = "";
    int path_at = 0;
    unsigned major_number;
    unsigned minor_number;
    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &mapping->address, &end,
           access, &mapping->offset, &major_number, &minor_number, &mapping->inode, &path_at);
    if (!path_at || end <= mapping->address)
        return false;
    mapping->size = end - mapping->address;
    mapping->device = makedev(major_number, minor_number);
    mapping->executable = access[2] == 'x';
    mapping->path = line[path_at] ? line + path_at : "//anon";
    return true;
}

struct listing {
    struct json *json;
    struct code_filter *code;
    bool with_data;
    pid_t pid;
};

static pid_t process_of(pid_t tid)
{
    char status[8192];
    const char *field =
        mtp_read_text(status, sizeof status, "/proc/%d/status", tid) ? NULL : strstr(status, "\nTgid:");
    return field ? (pid_t)strtol(field + strlen("\nTgid:"), NULL, 10) : tid;
}

/* 1 if the thread has any mappings. One that has ended has none, though the rest of its process runs on. */
static int list_thread(const char *name, void *user)
{
    const struct listing *listing = user;
    char *text;
    if (mtp_read_file(&text, MAX_MAPS_BYTES, "/proc/%d/task/%s/maps", listing->pid, name))
        return 0;
    int any = text[0] != '\0';
    struct mapping mapping = {.tid = (pid_t)strtol(name, NULL, 10)};
    for (char *rest = text, *line; (line = mtp_next_item(&rest, "\n"));)
        if (mapping_parse(line, &mapping) && (mapping.executable || listing->with_data))
            mapping_write(listing->json, listing->code, 0, listing->pid, &mapping);
    free(text);
    return any;
}

static void list_process(struct listing *listing, pid_t id)
{
    listing->pid = process_of(id);
    mtp_list_dir(list_thread, listing, "/proc/%d/task", listing->pid);
}

static int list_named_process(const char *name, void *listing)
{
    uint64_t pid;
    if (mtp_parse_u64(name, &pid))
        list_process(listing, (pid_t)pid);
    return 0;
}

void mappings_write_existing(struct json *json, struct code_filter *code, pid_t id, bool with_data)
{
    struct listing listing = {json, code, with_data};
    if (id < 0)
        mtp_list_dir(list_named_process, &listing, "/proc");
    else
        list_process(&listing, id);
}
