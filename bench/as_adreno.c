/* Preloaded to stand in for an Adreno 830 whose bus counters follow the clock. A read costs one system call
 * that does nothing, which is less than the real driver's, so our own share of a marker looks larger than it
 * is. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include "os/clock.h"
#include "os/kgsl_read.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    KGSL_IOCTLS = 0x09,
    GET_PROPERTY = 0x02,
    PROPERTY_DEVICE_INFO = 1,
    ADRENO_830 = 0x44050001,
};

EXPORTED int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    int (*next)(const char *, int, ...) = (int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open");
    return next(strcmp(path, "/dev/kgsl-3d0") ? path : "/dev/full", flags, mode);
}

EXPORTED int ioctl(int fd, unsigned long request, void *argument)
{
    int rc = (int)syscall(SYS_ioctl, fd, request, argument);
    if (_IOC_TYPE(request) != KGSL_IOCTLS)
        return rc;
    if (_IOC_NR(request) == GET_PROPERTY) {
        struct {
            uint32_t type;
            uint32_t *value;
        } *property = argument;
        if (property->type != PROPERTY_DEVICE_INFO)
            return -1;
        property->value[1] = ADRENO_830;
    } else if (_IOC_NR(request) == _IOC_NR(MTP_KGSL_COUNTER_READ)) {
        struct mtp_kgsl_read_list *list = argument;
        uint64_t beats = mtp_now_ns() / 16;
        for (uint32_t i = 0; i < list->count; i++)
            list->readings[i].value = beats;
    }
    return 0;
}
