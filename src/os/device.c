#include "os/device.h"

#include "os/child.h"
#include "os/file.h"
#include "os/text.h"

#include <pthread.h>
#include <sys/utsname.h>

static struct mtp_device device;

static void identify(void)
{
    struct utsname names;
    if (uname(&names) == 0) {
        mtp_copy(device.kernel, sizeof device.kernel, names.release);
        mtp_copy(device.machine, sizeof device.machine, names.machine);
    }
    /* A static program has no property API, and the shell may not read build.prop. */
    char *const getprop[] = {"getprop", "ro.product.model", NULL};
    if (mtp_child_output(getprop, device.model, sizeof device.model) == 0 && device.model[0])
        return;
    if (mtp_read_text(device.model, sizeof device.model, "/sys/firmware/devicetree/base/model"))
        mtp_read_text(device.model, sizeof device.model, "/sys/class/dmi/id/product_name");
}

const struct mtp_device *mtp_this_device(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify);
    return &device;
}
