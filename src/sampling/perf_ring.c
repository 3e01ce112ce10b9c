#include "sampling/perf_ring.h"

#include "os/file.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    USUAL_RING_BYTES = 512 << 10, /* what the default perf_event_mlock_kb allows on each CPU */
    LARGEST_RING_BYTES = 4 << 20,
    ALL_RINGS_BYTES = 64 << 20,
    LEAST_RING_BYTES = 16 << 10,
    NEARLY_FULL_BYTES = 2048, /* room for a sample with the longest chain, beside its copy of the stack */
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* What is beyond the usual size counts against the limit on locked memory. */
size_t perf_ring_size(size_t cpu_count)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t spare = (size_t)MTP_MIN(limit.rlim_cur, (rlim_t)ALL_RINGS_BYTES) / cpu_count;
    size_t size = USUAL_RING_BYTES;
    while (size < LARGEST_RING_BYTES && 2 * size < USUAL_RING_BYTES + spare)
        size *= 2;
    return size;
}

int perf_ring_add(struct perf_ring *ring, int fd)
{
    if (ring->page)
        return mtp_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (void *)(intptr_t)ring->fd);
    for (size_t size = ring->data_size; size >= MTP_MAX(page_size(), (size_t)LEAST_RING_BYTES); size /= 2) {
        void *page = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page != MAP_FAILED) {
            *ring = (struct perf_ring){page, size, fd, ring->cpu};
            return 0;
        }
    }
    return -errno;
}

static void copy_out(const struct perf_ring *ring, uint64_t position, void *copy, size_t size)
{
    const char *data = (const char *)ring->page + page_size();
    size_t start = (size_t)(position % ring->data_size);
    size_t first = MTP_MIN(size, ring->data_size - start);
    memcpy(copy, data + start, first);
    memcpy((char *)copy + first, data, size - first);
}

void perf_ring_drain(struct perf_ring *ring, struct json *json, const struct sample_layout *layout)
{
    static char record[UINT16_MAX];
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->page->data_tail;
    if (head != tail)
        ring->overflowed = head - tail > ring->data_size - MTP_MIN(NEARLY_FULL_BYTES + layout->stack_bytes,
                                                                   ring->data_size / 2);
    while (tail < head) {
        struct perf_event_header header;
        copy_out(ring, tail, &header, sizeof header);
        if (header.size < sizeof header || header.size > MTP_MIN(head - tail, ring->data_size))
            break;
        copy_out(ring, tail, record, header.size);
        perf_record_write(json, layout, ring->cpu, record, header.size);
        tail += header.size;
    }
    __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->page)
        munmap(ring->page, page_size() + ring->data_size);
}
