#include "hooks/file_view.h"

#include "os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

bool view_open(const char *path, uint64_t offset, struct file_view *file)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || (uint64_t)status.st_size <= offset)
        return false;
    int fd = mtp_open(O_RDONLY, "%s", path);
    size_t size = (size_t)((uint64_t)status.st_size - offset);
    void *bytes = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, (off_t)offset);
    mtp_close(&fd);
    *file = (struct file_view){bytes, size};
    return bytes != MAP_FAILED;
}

void view_close(struct file_view *file)
{
    munmap((void *)file->bytes, file->size);
}
