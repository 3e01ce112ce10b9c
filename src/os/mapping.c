#include "os/mapping.h"

#include <errno.h>
#include <sys/mman.h>

static int map(int fd, size_t size, int access, int flags, void **address)
{
    void *mapped = mmap(NULL, size, access, MAP_PRIVATE | flags, fd, 0);
    *address = mapped == MAP_FAILED ? NULL : mapped;
    return mapped == MAP_FAILED ? -errno : 0;
}

int mtp_map_fresh(size_t size, void **address)
{
    return map(-1, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, address);
}

int mtp_map_readable(int fd, size_t size, void **address)
{
    return map(fd, size, PROT_READ, 0, address);
}

void mtp_unmap(void *address, size_t size)
{
    if (address)
        munmap(address, size);
}
