/* The first line is the terms that a user types, and the rest is the PMU's file for an event named "e". */
#include "os/file.h"
#include "os/folder.h"
#include "os/pmu.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char folder[PATH_MAX];
static const char *const subfolders[] = {"events", "format"};

static const char *inside(const char *name)
{
    static char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void put(const char *name, const char *text)
{
    int fd = mtp_open(O_WRONLY | O_CREAT | O_TRUNC, "%s", inside(name));
    mtp_write_all(fd, text, strlen(text));
    mtp_close(&fd);
}

static void remove_pmu(void)
{
    for (size_t i = 0; i < MTP_COUNT(subfolders); i++)
        mtp_folder_remove(inside(subfolders[i]));
    mtp_folder_remove(folder);
}

/* Its name leads from sysfs to a folder of our own. */
static void make_pmu(struct mtp_pmu *pmu)
{
    if (mtp_folder_make("/tmp", "pmu-", folder))
        abort();
    atexit(remove_pmu);
    for (size_t i = 0; i < MTP_COUNT(subfolders); i++)
        mkdir(inside(subfolders[i]), 0700);
    put("format/event", "config:0-7,32-35");
    put("format/mask", "config1:0-15");
    put("events/e.scale", "6.103515625e-5");
    put("events/e.unit", "MiB");
    snprintf(pmu->name, sizeof pmu->name, "../../../..%.50s", folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct mtp_pmu pmu;
    if (!pmu.name[0])
        make_pmu(&pmu);
    char *text = strndup((const char *)data, size);
    char *file = text;
    const char *terms = strsep(&file, "\n");
    struct mtp_pmu_event event;
    struct mtp_error err;
    put("events/e", file ? file : "");
    if (terms)
        mtp_pmu_event(&pmu, terms, &event, &err);
    free(text);
    return 0;
}
