#include "output/output.h"

#include "os/file.h"
#include "os/text.h"
#include "output/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 64 * 1024,
    MAX_KEPT_FILES = 9999,
    MAX_LINKS = 16,
};

static bool is_trusted(const struct stat *status)
{
    return status->st_uid == geteuid() || status->st_uid == 0;
}

/* Every link on the way, and every link that those lead through, must be ours or root's. */
// NOLINTNEXTLINE(misc-no-recursion)
static int check_links(const char *path, int depth, struct mtp_error *err)
{
    char walked[PATH_MAX];
    mtp_copy(walked, sizeof walked, path);
    for (size_t end = strlen(walked); end > 0 && depth < MAX_LINKS;) {
        struct stat status;
        char target[PATH_MAX] = "";
        bool is_link = lstat(walked, &status) == 0 && S_ISLNK(status.st_mode);
        if (is_link && !is_trusted(&status))
            return mtp_fail(err, MTP_E_DENIED,
                            "%s is a link that belongs to another user, so it is not followed", walked);
        if (is_link && readlink(walked, target, sizeof target - 1) < 0)
            return mtp_fail_errno(err, errno, "cannot read the link %s", walked);
        while (end > 0 && walked[--end] != '/') {
        }
        bool has_directory = walked[end] == '/';
        walked[end] = '\0';
        if (!is_link)
            continue;
        char next[2 * PATH_MAX];
        bool relative = has_directory && target[0] != '/';
        snprintf(next, sizeof next, "%s%s%s", relative ? walked : "", relative ? "/" : "", target);
        if (check_links(next, depth + 1, err))
            return err->code;
    }
    return 0;
}

static int attach_stream(struct output *output, int fd, struct mtp_error *err)
{
    static char buffer[BUFFER_SIZE]; /* a run has one output */
    output->stream = fdopen(fd, "w");
    if (!output->stream) {
        int errnum = errno;
        close(fd);
        return mtp_fail_errno(err, errnum, "cannot write to %s", output->name);
    }
    setvbuf(output->stream, buffer, _IOFBF, sizeof buffer);
    return 0;
}

int output_adopt(struct output *output, int fd, const char *name, struct mtp_error *err)
{
    *output = (struct output){.name = name};
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (copy < 0)
        return mtp_fail_errno(err, errno, "cannot write to %s", name);
    if (fd > STDERR_FILENO)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    return attach_stream(output, copy, err);
}

static int open_earlier(struct output *output, const char *path, struct mtp_error *err)
{
    /* The link is checked and then opened without following, unless it was found to be ours. */
    struct stat status;
    bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && is_trusted(&status);
    /* O_CREAT: another run may just have moved it aside. */
    int fd = mtp_open(O_WRONLY | (is_link ? 0 : O_NOFOLLOW | O_CREAT), "%s", path);
    if (fd < 0)
        return mtp_fail_errno(err, fd, "cannot write to %s", path);
    if (fstat(fd, &status)) {
        mtp_fail_errno(err, errno, "cannot write to %s", path);
    } else if (S_ISREG(status.st_mode) && status.st_nlink > 1 && output->earlier == OUTPUT_REPLACE) {
        mtp_fail(err, MTP_E_DENIED, "%s has other hard links, which would change too; remove it first", path);
    } else {
        /* /dev/stdout and its kin lead to a file that the shell has prepared. */
        bool prepared = mtp_starts_with(path, "/dev/std") || mtp_starts_with(path, "/dev/fd/") ||
                        mtp_starts_with(path, "/proc/");
        if (S_ISREG(status.st_mode) && prepared)
            fcntl(fd, F_SETFL, O_APPEND);
        output->path = S_ISREG(status.st_mode) && !prepared ? path : NULL;
        return attach_stream(output, fd, err);
    }
    close(fd);
    return err->code;
}

int output_open(struct output *output, const char *path, enum earlier_file earlier, struct mtp_error *err)
{
    if (!strcmp(path, "-"))
        return output_adopt(output, STDOUT_FILENO, "standard output", err);
    *output = (struct output){.name = path, .earlier = earlier};
    if (check_links(path, 0, err))
        return err->code;
    int fd = mtp_open(O_WRONLY | O_CREAT | O_EXCL, "%s", path);
    if (fd == -EEXIST)
        return open_earlier(output, path, err);
    if (fd < 0)
        return mtp_fail_errno(err, fd, "cannot write to %s", path);
    output->path = path;
    output->created = true;
    return attach_stream(output, fd, err);
}

static bool is_at_its_path(const struct output *output, const struct stat *status)
{
    struct stat named;
    return stat(output->path, &named) == 0 && named.st_dev == status->st_dev &&
           named.st_ino == status->st_ino;
}

/* Runs that start together open one file, so whoever writes it holds a lock until its end.
 * False if it is another run's, or has been removed. */
static bool take_file(const struct output *output, struct stat *status)
{
    int fd = fileno(output->stream);
    bool busy = flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; /* some file systems have no locks */
    return !busy && fstat(fd, status) == 0 && status->st_nlink > 0;
}

static int move_aside(const char *path, struct mtp_error *err)
{
    char kept[PATH_MAX];
    int fd = -EEXIST;
    /* Creating the name first reserves it, as rename would replace a file that is there. */
    for (int number = 1; fd == -EEXIST && number <= MAX_KEPT_FILES; number++) {
        snprintf(kept, sizeof kept, "%s.%d", path, number);
        fd = mtp_open(O_WRONLY | O_CREAT | O_EXCL, "%s", kept);
    }
    int rc = fd < 0 ? fd : rename(path, kept) ? -errno : 0;
    if (rc && fd >= 0)
        unlink(kept);
    mtp_close(&fd);
    if (rc == 0)
        complain(0, "the earlier %s is now %s", path, kept);
    /* ENOENT: another run has just moved it. */
    return rc && rc != -ENOENT ? mtp_fail_errno(err, rc, "cannot keep the earlier %s as %s", path, kept) : 0;
}

int output_begin(struct output *output, struct mtp_error *err)
{
    bool ready = output->begun || !output->path;
    output->begun = true;
    if (ready)
        return 0;
    for (int attempt = 0; attempt < MAX_KEPT_FILES; attempt++) {
        struct stat status;
        bool taken = take_file(output, &status);
        if (taken && status.st_size == 0)
            return 0;
        if (taken && output->earlier == OUTPUT_REPLACE && is_at_its_path(output, &status))
            return ftruncate(fileno(output->stream), 0)
                       ? mtp_fail_errno(err, errno, "cannot write to %s", output->name)
                       : 0;
        if (move_aside(output->path, err))
            return err->code;
        int fd = mtp_open(O_WRONLY | O_CREAT | O_EXCL, "%s", output->path);
        if (fd == -EEXIST)
            continue;
        if (fd < 0)
            return mtp_fail_errno(err, fd, "cannot write to %s", output->path);
        fclose(output->stream);
        if (attach_stream(output, fd, err))
            return err->code;
    }
    return mtp_fail(err, MTP_E_IO, "cannot write to %s: other runs keep taking it", output->name);
}

void output_flush(struct output *output)
{
    if ((fflush(output->stream) || ferror(output->stream)) && !output->write_errno)
        output->write_errno = errno ? errno : EIO;
}

int output_close(struct output *output, struct mtp_error *err)
{
    struct stat status;
    if (output->created && !output->begun &&
        (!output->stream ||
         (take_file(output, &status) && status.st_size == 0 && is_at_its_path(output, &status))))
        unlink(output->path);
    if (!output->stream)
        return 0;
    output_flush(output);
    int errnum = fclose(output->stream) && !output->write_errno ? errno : output->write_errno;
    output->stream = NULL;
    return errnum ? mtp_fail_errno(err, errnum, "cannot write to %s", output->name) : 0;
}
