#include "os/drivers.h"

#include "os/file.h"
#include "os/text.h"

#include <strings.h>

struct search {
    const char *driver, *file;
    struct mtp_device_path *found;
};

static int visit_device(const char *name, void *user)
{
    const struct search *search = user;
    char *folder = search->found->text;
    int length =
        snprintf(folder, sizeof search->found->text, MTP_PLATFORM_DRIVERS "/%s/%s", search->driver, name);
    return (size_t)length < sizeof search->found->text && mtp_exists("%s/%s", folder, search->file);
}

bool mtp_find_platform_device(const char *driver, const char *file, struct mtp_device_path *folder)
{
    return mtp_list_dir(visit_device, &(struct search){driver, file, folder}, MTP_PLATFORM_DRIVERS "/%s",
                        driver) > 0;
}

static int visit_node(const char *name, void *user)
{
    const struct search *search = user;
    char text[1024];
    if (!mtp_starts_with(name, "renderD") ||
        mtp_read_text(text, sizeof text, "/sys/class/drm/%s/device/uevent", name) < 0)
        return 0;
    snprintf(search->found->text, sizeof search->found->text, "/dev/dri/%s", name);
    for (char *lines = text, *line; (line = mtp_next_item(&lines, "\n"));)
        if (mtp_starts_with(line, "DRIVER=") && !strcasecmp(line + sizeof "DRIVER", search->driver))
            return 1;
    return 0;
}

bool mtp_find_render_node(const char *driver, struct mtp_device_path *node)
{
    return mtp_list_dir(visit_node, &(struct search){driver, NULL, node}, "/sys/class/drm") > 0;
}
