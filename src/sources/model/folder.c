#include "sources/model/folder.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_FILE = 1 << 30,
    REMOVAL_TRIES = 10,
};

int mtp_model_folder_create(struct mtp_model_folder *folder, struct mtp_error *err)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char path[PATH_MAX];
    bool made = realpath(parent, path) != NULL;
    if (made) {
        mtp_append(path, sizeof path, "/memtraffic-model-XXXXXX");
        made = mkdtemp(path) != NULL;
    }
    if (!made) {
        mtp_fail_errno(err, errno, "cannot make a folder for Valgrind's files in %s", parent);
        return mtp_suggest(err, "set TMPDIR to a folder that you can write");
    }
    mtp_copy(folder->path, sizeof folder->path, path);
    /* IN_OPEN keeps the kernel from merging two closes of one name. */
    folder->watch = inotify_init1(O_CLOEXEC | O_NONBLOCK);
    if (folder->watch >= 0 && inotify_add_watch(folder->watch, path, IN_OPEN | IN_CLOSE_WRITE) < 0)
        mtp_close(&folder->watch);
    return 0;
}

struct path {
    char text[PATH_MAX + NAME_MAX + 1];
};

static struct path path_of(const struct mtp_model_folder *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder->path, name);
    return path;
}

void mtp_model_folder_delete(const struct mtp_model_folder *folder, const char *name)
{
    unlink(path_of(folder, name).text);
}

static int delete_entry(const char *name, void *folder)
{
    mtp_model_folder_delete(folder, name);
    return 0;
}

void mtp_model_folder_remove(struct mtp_model_folder *folder)
{
    if (!folder->path[0])
        return;
    mtp_close(&folder->watch);
    /* A process that outlives the command may add a file in between. */
    for (int tries = 0; tries < REMOVAL_TRIES && rmdir(folder->path) && errno != ENOENT; tries++)
        mtp_list_dir(delete_entry, folder, "%s", folder->path);
    folder->path[0] = '\0';
}

bool mtp_model_file_is(const char *name, const char *kind, struct mtp_model_file *file)
{
    char copy[NAME_MAX + 1];
    mtp_copy(copy, sizeof copy, name);
    char *rest = copy;
    const char *words[4];
    for (size_t i = 0; i < MTP_COUNT(words); i++)
        words[i] = mtp_next_item(&rest, ".");
    uint64_t pid;
    if (!words[1] || words[3] || strcmp(words[0], kind) != 0 || !mtp_parse_u64(words[1], &pid) || pid == 0 ||
        pid > INT_MAX)
        return false;
    *file = (struct mtp_model_file){.pid = (int)pid};
    return !words[2] || mtp_parse_u64(words[2], &file->number);
}

int mtp_model_folder_read(const struct mtp_model_folder *folder, const char *name, char **text)
{
    struct path path = path_of(folder, name);
    struct stat status;
    *text = NULL;
    if (lstat(path.text, &status))
        return -errno;
    return S_ISREG(status.st_mode) ? mtp_read_file(text, LARGEST_FILE, "%s", path.text) : -EINVAL;
}

uint64_t mtp_model_folder_parts_written(struct mtp_model_folder *folder)
{
    _Alignas(struct inotify_event) char events[4096];
    ssize_t length;
    while (folder->watch >= 0 && (length = mtp_read(folder->watch, events, sizeof events)) > 0) {
        for (size_t at = 0; at < (size_t)length;) {
            const struct inotify_event *event = (const void *)(events + at);
            struct mtp_model_file file;
            if (event->mask & IN_CLOSE_WRITE && event->len &&
                mtp_model_file_is(event->name, MTP_MODEL_PROFILE, &file))
                folder->parts_written += file.number != 0;
            at += sizeof *event + event->len;
        }
    }
    return folder->parts_written;
}
