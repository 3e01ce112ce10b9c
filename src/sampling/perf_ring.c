#include "sampling/perf_ring.h"

#include <sys/resource.h>

enum {
    USUAL_RING_BYTES = 512 << 10, /* what the default perf_event_mlock_kb allows on each CPU */
    LARGEST_RING_BYTES = 4 << 20,
    ALL_RINGS_BYTES = 64 << 20,
    LEAST_RING_BYTES = 16 << 10,
    OTHER_BUFFERS_BYTES = 64 << 10, /* on each CPU: the cpu source has a small one */
    NEARLY_FULL_BYTES = 2048, /* room for a sample with the longest chain, beside its copy of the stack */
};

/* What is beyond the usual size counts against the limit on locked memory. */
size_t perf_ring_size(size_t cpu_count)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t spare = (size_t)MTP_MIN(limit.rlim_cur, (rlim_t)ALL_RINGS_BYTES) / cpu_count;
    size_t size = USUAL_RING_BYTES / 2;
    while (size < LARGEST_RING_BYTES && 2 * size + OTHER_BUFFERS_BYTES <= USUAL_RING_BYTES + spare)
        size *= 2;
    return size;
}

int perf_ring_add(struct perf_ring *ring, int fd)
{
    size_t size = ring->buffer.data_size;
    int rc = mtp_perf_buffer_add(&ring->buffer, fd, size);
    while (!ring->buffer.page && (size /= 2) >= LEAST_RING_BYTES)
        rc = mtp_perf_buffer_add(&ring->buffer, fd, size);
    return rc;
}

void perf_ring_drain(struct perf_ring *ring, struct json *json, const struct sample_layout *layout)
{
    static char record[UINT16_MAX];
    struct mtp_perf_buffer *buffer = &ring->buffer;
    struct perf_event_header header;
    size_t unread = mtp_perf_buffer_unread(buffer);
    size_t margin = MTP_MIN(NEARLY_FULL_BYTES + layout->stack_bytes, buffer->data_size / 2);
    if (unread)
        ring->overflowed = unread > buffer->data_size - margin;
    for (; mtp_perf_buffer_peek(buffer, &header) && header.size <= unread; unread -= header.size) {
        mtp_perf_buffer_copy(buffer, 0, record, header.size);
        mtp_perf_buffer_skip(buffer, header.size);
        perf_record_write(json, layout, ring->cpu, record, header.size);
    }
    mtp_perf_buffer_skip(buffer, unread); /* whatever follows a record that makes no sense */
}
