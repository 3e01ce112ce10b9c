#include "os/saved_file.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADB_FOLDER "/data/local/tmp"

enum {
    ADB_SHELL_USER = 2000
};

bool mtp_has_adb_folder(void)
{
    return mtp_exists(ADB_FOLDER);
}

bool mtp_is_adb_shell(uid_t owner)
{
    return owner == ADB_SHELL_USER && mtp_has_adb_folder();
}

bool mtp_saved_file_path(enum mtp_saved_kind kind, const char *name, char *path, size_t size)
{
    bool cache = kind == MTP_SAVED_CACHE;
    const char *folder =
        mtp_has_adb_folder() ? ADB_FOLDER : getenv(cache ? "XDG_CACHE_HOME" : "XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    int length = 0;
    if (folder && *folder)
        length = snprintf(path, size, "%s/%s", folder, name);
    else if (home && *home)
        length = snprintf(path, size, "%s/%s/%s", home, cache ? ".cache" : ".config", name);
    return length > 0 && (size_t)length < size;
}

static int explain_open(const char *path, int errnum, struct mtp_error *err)
{
    if (errnum == -ELOOP)
        return mtp_fail(err, MTP_E_IO, "it is a symbolic link");
    /* EACCES may be about a folder on the way, such as another user's home. */
    bool absent = errnum == -ENOENT || errnum == -ENOTDIR || (errnum == -EACCES && !mtp_exists("%s", path));
    mtp_fail_errno(err, errnum, "cannot open it");
    return err->code = absent ? MTP_E_UNAVAILABLE : MTP_E_IO;
}

static int read_checked(int fd, bool (*trusts)(uid_t owner), char *text, size_t size, struct mtp_error *err)
{
    struct stat status;
    if (fstat(fd, &status))
        return mtp_fail(err, MTP_E_IO, "cannot open it: %s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return mtp_fail(err, MTP_E_IO, "it is not a regular file");
    if (status.st_uid != geteuid() && status.st_uid != 0 && !trusts(status.st_uid))
        return mtp_fail(err, MTP_E_IO, "it belongs to another user");
    ssize_t length = mtp_read_fully(fd, text, size);
    if (length < 0)
        return mtp_fail(err, MTP_E_IO, "cannot read it: %s", strerror((int)-length));
    if ((size_t)length == size)
        return mtp_fail(err, MTP_E_IO, "it is longer than %zu bytes", size - 1);
    if (memchr(text, '\0', (size_t)length))
        return mtp_fail(err, MTP_E_IO, "it has a zero byte, so it is damaged or in UTF-16; save it as UTF-8");
    text[length] = '\0';
    return 0;
}

int mtp_saved_file_read(const char *path, bool (*trusts)(uid_t owner), char *text, size_t size,
                        struct mtp_error *err)
{
    int fd = mtp_open(O_RDONLY | O_NOFOLLOW | O_NONBLOCK, "%s", path);
    int rc = fd < 0 ? explain_open(path, fd, err) : read_checked(fd, trusts, text, size, err);
    mtp_close(&fd);
    return rc;
}

static void cut_last_name(char *path)
{
    char *slash = strrchr(path, '/');
    *(slash ? slash : path) = '\0';
}

/* Under sudo the home may be another user's, who could not use a folder that root made there. */
static void make_folder_of(const char *path)
{
    char folder[PATH_MAX];
    char parent[PATH_MAX];
    struct stat status;
    mtp_copy(folder, sizeof folder, path);
    cut_last_name(folder);
    mtp_copy(parent, sizeof parent, folder);
    cut_last_name(parent);
    if (stat(parent, &status) == 0 && (geteuid() != 0 || status.st_uid == 0))
        mkdir(folder, 0700);
}

/* O_EXCL and rename follow no link that was planted under either name. */
static int replace_file(const char *path, const char *text)
{
    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%d.new", path, (int)getpid());
    int fd = mtp_open(O_WRONLY | O_CREAT | O_EXCL, "%s", draft);
    if (fd < 0)
        return fd;
    int rc = mtp_write_all(fd, text, strlen(text));
    if (rc == 0 && (fchmod(fd, 0644) || fsync(fd) || rename(draft, path)))
        rc = -errno;
    mtp_close(&fd);
    if (rc)
        unlink(draft);
    return rc;
}

int mtp_saved_file_write(const char *path, const char *text, bool make_folder, struct mtp_error *err)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return mtp_fail(err, MTP_E_IO, "it is not a regular file");
    if (make_folder)
        make_folder_of(path);
    int rc = replace_file(path, text);
    return rc ? mtp_fail(err, MTP_E_IO, "%s", strerror(-rc)) : 0;
}
