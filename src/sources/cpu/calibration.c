#include "sources/cpu/calibration.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "MEMTRAFFIC_CALIBRATION"
#define ADB_FOLDER "/data/local/tmp"

enum {
    TEXT_SIZE = 8192,
    ADB_SHELL_USER = 2000,
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool mtp_calibration_path(char *path, size_t size)
{
    int length;
    if (variable(VARIABLE))
        length = snprintf(path, size, "%s", variable(VARIABLE));
    else if (mtp_exists(ADB_FOLDER))
        length = snprintf(path, size, ADB_FOLDER "/memtraffic.calibration");
    else if (variable("XDG_CONFIG_HOME"))
        length = snprintf(path, size, "%s/memtraffic.calibration", variable("XDG_CONFIG_HOME"));
    else if (variable("HOME"))
        length = snprintf(path, size, "%s/.config/memtraffic.calibration", variable("HOME"));
    else
        return false;
    return length > 0 && (size_t)length < size;
}

/* The same core can be built with different buses. The layout of the CPUs, and the SoC's name if the kernel
 * lets everyone read it, are the same on each boot and for each user, and take no child process to find. */
static void identify_chip(const struct mtp_topology *topology, char *chip, size_t size)
{
    char soc[64];
    snprintf(chip, size, "CPUs %s", mtp_cpuset_list(&topology->present).text);
    if (!mtp_exists(ADB_FOLDER) && !mtp_read_text(soc, sizeof soc, "/sys/devices/soc0/soc_id") &&
        soc[strcspn(soc, "#\r\n")] == '\0' && soc[0])
        mtp_append(chip, size, " of SoC %s", soc);
}

static bool is_trusted(uid_t owner)
{
    return variable(VARIABLE) || owner == geteuid() || owner == 0 ||
           (owner == ADB_SHELL_USER && mtp_exists(ADB_FOLDER));
}

static int read_text(int fd, char *text, size_t size, struct mtp_error *err)
{
    struct stat status;
    if (fd == -ELOOP)
        return mtp_fail(err, MTP_E_IO, "it is a symbolic link");
    if (fd < 0 || fstat(fd, &status))
        return mtp_fail_errno(err, fd < 0 ? fd : errno, "cannot open it");
    if (!S_ISREG(status.st_mode))
        return mtp_fail(err, MTP_E_IO, "it is not a regular file");
    if (!is_trusted(status.st_uid))
        return mtp_fail(err, MTP_E_IO, "it belongs to another user");
    ssize_t length = mtp_read_fully(fd, text, size);
    if (length < 0)
        return mtp_fail_errno(err, (int)length, "cannot read it");
    if ((size_t)length == size)
        return mtp_fail(err, MTP_E_IO, "it is longer than %zu bytes", size - 1);
    text[length] = '\0';
    return 0;
}

int mtp_calibration_load(const struct mtp_topology *topology, struct mtp_calibration *calibration,
                         struct mtp_error *err)
{
    char path[PATH_MAX];
    char text[TEXT_SIZE];
    char chip[MTP_CHIP_SIZE];
    struct mtp_error why;
    *calibration = (struct mtp_calibration){0};
    if (!mtp_calibration_path(path, sizeof path))
        return 0;
    int fd = mtp_open(O_RDONLY | O_NOFOLLOW | O_NONBLOCK, "%s", path);
    bool absent = fd == -ENOENT || fd == -ENOTDIR || (fd == -EACCES && !mtp_exists("%s", path));
    if (absent && !variable(VARIABLE))
        return 0;
    int rc = read_text(fd, text, sizeof text, &why);
    mtp_close(&fd);
    identify_chip(topology, chip, sizeof chip);
    if (rc == 0 && mtp_calibration_parse(text, topology, chip, calibration, &why) == 0)
        return 0;
    mtp_fail(err, MTP_E_IO, "the calibration in %s is ignored: %s", path, why.reason);
    return mtp_suggest(err, "memtraffic calibrate --save");
}

static void make_folder_of(const char *path)
{
    char folder[PATH_MAX];
    mtp_copy(folder, sizeof folder, path);
    char *slash = strrchr(folder, '/');
    if (slash && slash != folder) {
        *slash = '\0';
        mkdir(folder, 0700);
    }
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

int mtp_calibration_save(const struct mtp_topology *topology, const struct mtp_calibration *calibration,
                         struct mtp_error *err)
{
    char path[PATH_MAX];
    char text[TEXT_SIZE];
    char chip[MTP_CHIP_SIZE];
    struct stat status;
    identify_chip(topology, chip, sizeof chip);
    mtp_calibration_format(text, sizeof text, topology, chip, calibration);
    if (!mtp_calibration_path(path, sizeof path)) {
        mtp_fail(err, MTP_E_IO, "there is no home folder to save the calibration in");
    } else if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
        mtp_fail(err, MTP_E_IO, "cannot save the calibration as %s, which is not a regular file", path);
    } else {
        if (!variable(VARIABLE))
            make_folder_of(path);
        int rc = replace_file(path, text);
        if (rc == 0)
            return 0;
        mtp_fail_errno(err, rc, "cannot save the calibration as %s", path);
    }
    return mtp_suggest(err, "set " VARIABLE " to a file that you can write");
}
