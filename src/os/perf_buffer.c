#include "os/perf_buffer.h"

#include "os/file.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

int mtp_perf_buffer_add(struct mtp_perf_buffer *buffer, int fd, size_t data_size)
{
    if (buffer->page)
        return mtp_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (void *)(intptr_t)buffer->fd);
    data_size = data_size ? MTP_MAX(data_size, page_size()) : 0;
    void *page = mmap(NULL, page_size() + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return -errno;
    *buffer = (struct mtp_perf_buffer){page, data_size, fd};
    return 0;
}

size_t mtp_perf_buffer_unread(const struct mtp_perf_buffer *buffer)
{
    const struct perf_event_mmap_page *page = buffer->page;
    return page ? (size_t)(__atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) - page->data_tail) : 0;
}

bool mtp_perf_buffer_peek(const struct mtp_perf_buffer *buffer, struct perf_event_header *header)
{
    size_t unread = MTP_MIN(mtp_perf_buffer_unread(buffer), buffer->data_size);
    if (unread < sizeof *header)
        return false;
    mtp_perf_buffer_copy(buffer, 0, header, sizeof *header);
    return header->size >= sizeof *header && header->size <= unread;
}

void mtp_perf_buffer_copy(const struct mtp_perf_buffer *buffer, size_t offset, void *copy, size_t size)
{
    const char *data = (const char *)buffer->page + page_size();
    size_t start = (size_t)((buffer->page->data_tail + offset) % buffer->data_size);
    size_t first = MTP_MIN(size, buffer->data_size - start);
    memcpy(copy, data + start, first);
    memcpy((char *)copy + first, data, size - first);
}

void mtp_perf_buffer_skip(struct mtp_perf_buffer *buffer, size_t size)
{
    __atomic_store_n(&buffer->page->data_tail, buffer->page->data_tail + size, __ATOMIC_RELEASE);
}

void mtp_perf_buffer_unmap(struct mtp_perf_buffer *buffer)
{
    if (buffer->page)
        munmap(buffer->page, page_size() + buffer->data_size);
    buffer->page = NULL;
}
