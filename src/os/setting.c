#include "os/setting.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    WRITE_ATTEMPTS = 3
};

/* A fixed table, so that a signal handler can walk it. */
static struct setting {
    _Atomic pid_t changed_by; /* 0 for a free slot. A forked child must leave its parent's alone */
    unsigned users;
    bool promised;
    char path[200];
    char original[56];
} settings[64];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct setting *find(pid_t changed_by, const char *path)
{
    for (struct setting *setting = settings; setting < settings + MTP_COUNT(settings); setting++)
        if (setting->changed_by == changed_by && (!path || !strcmp(setting->path, path)))
            return setting;
    return NULL;
}

static int put_back(struct setting *setting)
{
    int rc = 0;
    for (int attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
        rc = mtp_write_text(setting->path, setting->original);
        if (rc == 0 || (rc == -EINVAL && setting->promised)) {
            setting->changed_by = 0;
            return 0;
        }
    }
    return rc;
}

/* With no `value`, nothing is read or written until `undo` is. */
static int change(const char *path, const char *value, const char *undo)
{
    struct setting *setting = find(getpid(), path);
    if (setting) {
        setting->users++;
        return 0;
    }
    setting = find(0, NULL);
    if (!setting || strlen(path) >= sizeof setting->path)
        return -ENOSPC;
    mtp_copy(setting->path, sizeof setting->path, path);
    mtp_copy(setting->original, sizeof setting->original, undo);
    int rc = value ? mtp_read_text(setting->original, sizeof setting->original, "%s", path) : 0;
    if (rc)
        return rc;
    setting->users = 1;
    setting->promised = !value;
    setting->changed_by = getpid();
    rc = value ? mtp_write_text(path, value) : 0;
    if (rc) {
        /* A write that reports failure may still have taken effect. */
        put_back(setting);
        setting->changed_by = 0;
    }
    return rc;
}

int mtp_setting_change(const char *path, const char *value)
{
    pthread_mutex_lock(&lock);
    int rc = change(path, value, "");
    pthread_mutex_unlock(&lock);
    return rc;
}

int mtp_setting_promise(const char *path, const char *undo)
{
    pthread_mutex_lock(&lock);
    int rc = change(path, NULL, undo);
    pthread_mutex_unlock(&lock);
    return rc;
}

int mtp_setting_restore(const char *path)
{
    pthread_mutex_lock(&lock);
    struct setting *setting = find(getpid(), path);
    int rc = setting && --setting->users == 0 ? put_back(setting) : 0;
    pthread_mutex_unlock(&lock);
    return rc;
}

const char *mtp_settings_restore_all(void)
{
    const char *stuck = NULL;
    for (struct setting *setting = settings; setting < settings + MTP_COUNT(settings); setting++)
        if (setting->changed_by != 0 && setting->changed_by == getpid() && put_back(setting))
            stuck = setting->path;
    return stuck;
}
