/* The ring buffer that perf events write their records to. An int result is 0 or negative errno. */
#ifndef MTP_OS_PERF_BUFFER_H
#define MTP_OS_PERF_BUFFER_H

#include "os/perf.h"

/* It starts zeroed. */
struct mtp_perf_buffer {
    struct perf_event_mmap_page *page; /* NULL until an event is added */
    size_t data_size;
    int fd;
};

/* The first event maps it, with room for `data_size` bytes: 0 or a power of two. Later ones, which must be on
 * the same CPU, share it. The descriptor stays the caller's. */
int mtp_perf_buffer_add(struct mtp_perf_buffer *buffer, int fd, size_t data_size);
size_t mtp_perf_buffer_unread(const struct mtp_perf_buffer *buffer);
/* The header of the oldest unread record. False if there is none. */
bool mtp_perf_buffer_peek(const struct mtp_perf_buffer *buffer, struct perf_event_header *header);
/* Copies a part of that record. */
void mtp_perf_buffer_copy(const struct mtp_perf_buffer *buffer, size_t offset, void *copy, size_t size);
void mtp_perf_buffer_skip(struct mtp_perf_buffer *buffer, size_t size);
void mtp_perf_buffer_unmap(struct mtp_perf_buffer *buffer);

#endif
