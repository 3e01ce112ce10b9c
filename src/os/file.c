#include "os/file.h"

#include "os/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_path(const char *path, int flags)
{
    int fd;
    do
        fd = open(path, flags | O_CLOEXEC | O_NOCTTY, 0666);
    while (fd < 0 && errno == EINTR);
    return fd < 0 ? -errno : fd;
}

int mtp_open(int flags, const char *path, ...)
{
    char full[PATH_MAX];
    MTP_FORMAT(full, sizeof full, path);
    return open_path(full, flags);
}

bool mtp_exists(const char *path, ...)
{
    char full[PATH_MAX];
    MTP_FORMAT(full, sizeof full, path);
    return access(full, F_OK) == 0;
}

bool mtp_is_writable(const char *path)
{
    return access(path, W_OK) == 0;
}

static bool is_linker(const char *path)
{
    const char *name = strrchr(path, '/');
    return name && (mtp_starts_with(name, "/ld-") || mtp_starts_with(name, "/ld.so") ||
                    !strcmp(name, "/linker") || !strcmp(name, "/linker64"));
}

static int find_file_at(uintptr_t address, char *path, size_t size)
{
    char *maps;
    int rc = mtp_read_file(&maps, 64 << 20, "/proc/self/maps");
    if (rc)
        return rc;
    rc = -ENOENT;
    for (char *rest = maps, *line; rc == -ENOENT && (line = mtp_next_item(&rest, "\n"));) {
        char *dash;
        const char *file = strchr(line, '/');
        if (file && strtoull(line, &dash, 16) <= address && address < strtoull(dash + 1, NULL, 16))
            rc = (size_t)snprintf(path, size, "%s", file) < size ? 0 : -ENAMETOOLONG;
    }
    free(maps);
    return rc;
}

int mtp_own_program(char *path, size_t size)
{
    ssize_t length = readlink("/proc/self/exe", path, size);
    int rc = length < 0 ? -errno : (size_t)length == size ? -ENAMETOOLONG : 0;
    path[rc ? 0 : length] = '\0';
    /* Termux starts every program through the system's linker, which the kernel then takes for the program.
     */
    if (is_linker(path) && (rc = find_file_at((uintptr_t)mtp_own_program, path, size)))
        path[0] = '\0';
    return rc;
}

int mtp_find_companion(const char *name, char *path, size_t size)
{
    struct stat program, companion;
    int rc = mtp_own_program(path, size);
    if (rc || stat(path, &program))
        return rc ? rc : -errno;
    size_t folder_length = (size_t)(strrchr(path, '/') + 1 - path);
    if ((size_t)snprintf(path + folder_length, size - folder_length, "%s", name) >= size - folder_length)
        return -ENAMETOOLONG;
    if (lstat(path, &companion))
        return -errno;
    uid_t owner = companion.st_uid;
    return owner == program.st_uid || owner == geteuid() || owner == 0 ? 0 : -EPERM;
}

static int read_text(char *buffer, size_t size, const char *path)
{
    buffer[0] = '\0';
    int fd = open_path(path, O_RDONLY);
    if (fd < 0)
        return fd;
    ssize_t length = mtp_read_fully(fd, buffer, size);
    close(fd);
    if (length < 0 || (size_t)length == size) {
        buffer[0] = '\0';
        return length < 0 ? (int)length : -EOVERFLOW;
    }
    buffer[length] = '\0';
    mtp_trim(buffer);
    return 0;
}

int mtp_read_text(char *buffer, size_t size, const char *path, ...)
{
    char full[PATH_MAX];
    MTP_FORMAT(full, sizeof full, path);
    return read_text(buffer, size, full);
}

int mtp_read_u64(uint64_t *value, const char *path, ...)
{
    char full[PATH_MAX];
    char text[64];
    MTP_FORMAT(full, sizeof full, path);
    int rc = read_text(text, sizeof text, full);
    if (rc)
        return rc;
    return mtp_parse_u64(mtp_trim(text), value) ? 0 : -EINVAL;
}

int mtp_reread_u64(int fd, uint64_t *value)
{
    char text[64] = "";
    if (pread(fd, text, sizeof text - 1, 0) < 0)
        return -errno;
    return mtp_parse_u64(mtp_trim(text), value) ? 0 : -EINVAL;
}

/* Files in /proc report no size, so the buffer grows until the input ends. */
static int read_to_end(int fd, char **text, size_t limit)
{
    for (size_t used = 0, size = 8192;; size *= 2) {
        char *grown = realloc(*text, size + 1);
        if (!grown)
            return -ENOMEM;
        *text = grown;
        ssize_t length = mtp_read_fully(fd, grown + used, size - used);
        if (length < 0)
            return (int)length;
        used += (size_t)length;
        grown[used] = '\0';
        if (used > limit)
            return -EFBIG;
        if (used < size)
            return 0;
    }
}

int mtp_read_file(char **text, size_t limit, const char *path, ...)
{
    char full[PATH_MAX];
    MTP_FORMAT(full, sizeof full, path);
    *text = NULL;
    int fd = open_path(full, O_RDONLY);
    if (fd < 0)
        return fd;
    int rc = read_to_end(fd, text, limit);
    close(fd);
    if (rc) {
        free(*text);
        *text = NULL;
    }
    return rc;
}

int mtp_write_text(const char *path, const char *text)
{
    int fd = open_path(path, O_WRONLY | O_TRUNC);
    if (fd < 0)
        return fd;
    int rc = mtp_write_all(fd, text, strlen(text));
    close(fd);
    return rc;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Not scandir: musl's takes a failed read for the end of the directory. */
static int read_names(DIR *dir, char ***names, size_t *count)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (!entry)
            return -errno;
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
            continue;
        char **grown = mtp_grow(*names, *count, sizeof *grown);
        if (!grown)
            return -ENOMEM;
        *names = grown;
        if (!(grown[*count] = strdup(entry->d_name)))
            return -ENOMEM;
        ++*count;
    }
}

int mtp_list_dir(int (*visit)(const char *name, void *user), void *user, const char *path, ...)
{
    char full[PATH_MAX];
    MTP_FORMAT(full, sizeof full, path);
    DIR *dir = opendir(full);
    if (!dir)
        return -errno;
    char **names = NULL;
    size_t count = 0;
    int rc = read_names(dir, &names, &count);
    closedir(dir);
    if (count > 0)
        qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++) {
        if (rc == 0)
            rc = visit(names[i], user);
        free(names[i]);
    }
    free(names);
    return rc;
}

ssize_t mtp_read(int fd, void *buffer, size_t size)
{
    ssize_t length;
    do
        length = read(fd, buffer, size);
    while (length < 0 && errno == EINTR);
    return length < 0 ? -errno : length;
}

ssize_t mtp_read_fully(int fd, void *buffer, size_t size)
{
    size_t used = 0;
    while (used < size) {
        ssize_t length = mtp_read(fd, (char *)buffer + used, size - used);
        if (length < 0)
            return length;
        if (length == 0)
            break;
        used += (size_t)length;
    }
    return (ssize_t)used;
}

int mtp_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t length = write(fd, (const char *)data + done, size - done);
        if (length > 0)
            done += (size_t)length;
        else if (length == 0 || errno != EINTR)
            return length == 0 ? -EIO : -errno;
    }
    return 0;
}

int mtp_ioctl_once(int fd, unsigned long request, void *argument)
{
    /* musl and bionic declare the request as int; the kernel reads only 32 bits of it. */
    int rc = ioctl(fd, (unsigned)request, argument); // NOLINT(bugprone-narrowing-conversions)
    return rc < 0 ? -errno : rc;
}

int mtp_ioctl(int fd, unsigned long request, void *argument)
{
    int rc;
    do
        rc = mtp_ioctl_once(fd, request, argument);
    while (rc == -EINTR);
    return rc;
}

void mtp_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

bool mtp_raise_fd_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

int mtp_read_random(void *buffer, size_t size)
{
    int fd = mtp_open(O_RDONLY, "/dev/urandom");
    ssize_t length = fd < 0 ? fd : mtp_read_fully(fd, buffer, size);
    mtp_close(&fd);
    return length < 0 ? (int)length : (size_t)length == size ? 0 : -EIO;
}
