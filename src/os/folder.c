#include "os/folder.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    REMOVAL_TRIES = 10
};

struct path {
    char text[PATH_MAX + NAME_MAX + 1];
};

static struct path join(const char *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

int mtp_folder_make(const char *parent, const char *prefix, char path[PATH_MAX])
{
    char made[PATH_MAX];
    if (!realpath(parent, made))
        return -errno;
    mtp_append(made, sizeof made, "/%sXXXXXX", prefix);
    if (!mkdtemp(made))
        return -errno;
    mtp_copy(path, PATH_MAX, made);
    return 0;
}

void mtp_folder_delete(const char *path, const char *name)
{
    unlink(join(path, name).text);
}

static int delete_entry(const char *name, void *path)
{
    mtp_folder_delete(path, name);
    return 0;
}

void mtp_folder_remove(const char *path)
{
    /* A writer that is still running may add a file in between. */
    for (int tries = 0; tries < REMOVAL_TRIES && rmdir(path) && errno != ENOENT; tries++)
        mtp_list_dir(delete_entry, (void *)path, "%s", path);
}

int mtp_folder_read(const char *path, const char *name, size_t limit, char **text)
{
    struct path file = join(path, name);
    struct stat status;
    *text = NULL;
    if (lstat(file.text, &status))
        return -errno;
    return S_ISREG(status.st_mode) ? mtp_read_file(text, limit, "%s", file.text) : -EINVAL;
}

int mtp_folder_watch(const char *path)
{
    int watch = inotify_init1(O_CLOEXEC | O_NONBLOCK);
    /* IN_OPEN keeps the kernel from merging two closes of one name. */
    if (watch >= 0 && inotify_add_watch(watch, path, IN_OPEN | IN_CLOSE_WRITE) >= 0)
        return watch;
    int rc = -errno;
    mtp_close(&watch);
    return rc;
}

void mtp_folder_visit_written(int watch, void (*visit)(const char *name, void *user), void *user)
{
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t length; (length = mtp_read(watch, events, sizeof events)) > 0;) {
        for (size_t at = 0; at < (size_t)length;) {
            const struct inotify_event *event = (const void *)(events + at);
            if (event->mask & IN_CLOSE_WRITE && event->len)
                visit(event->name, user);
            at += sizeof *event + event->len;
        }
    }
}
