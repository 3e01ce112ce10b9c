#include "sources/model/folder.h"

#include "os/file.h"
#include "os/folder.h"
#include "os/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_FILE = 1 << 30
};

int mtp_model_folder_create(struct mtp_model_folder *folder, struct mtp_error *err)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    int rc = mtp_folder_make(parent, "memtraffic-model-", folder->path);
    if (rc) {
        mtp_fail_errno(err, rc, "cannot make a folder for Valgrind's files in %s", parent);
        return mtp_suggest(err, "set TMPDIR to a folder that you can write");
    }
    folder->watch = mtp_folder_watch(folder->path);
    return 0;
}

void mtp_model_folder_remove(struct mtp_model_folder *folder)
{
    if (!folder->path[0])
        return;
    mtp_close(&folder->watch);
    mtp_folder_remove(folder->path);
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
    return mtp_folder_read(folder->path, name, LARGEST_FILE, text);
}

void mtp_model_folder_delete(const struct mtp_model_folder *folder, const char *name)
{
    mtp_folder_delete(folder->path, name);
}

static void count_part(const char *name, void *user)
{
    struct mtp_model_folder *folder = user;
    struct mtp_model_file file;
    folder->parts_written += mtp_model_file_is(name, MTP_MODEL_PROFILE, &file) && file.number != 0;
}

uint64_t mtp_model_folder_parts_written(struct mtp_model_folder *folder)
{
    if (folder->watch >= 0)
        mtp_folder_visit_written(folder->watch, count_part, folder);
    return folder->parts_written;
}
