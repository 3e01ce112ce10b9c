#include "sampling/code_copies.h"

#include "os/clock.h"
#include "sampling/lines.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* A JIT compiler reuses its memory, so a copy goes stale. */
#define FRESH_FOR_NS MTP_SECOND

enum {
    CHUNK_BYTES = 128,
    REACH_BYTES = 128, /* how far to either side the decoder looks */
};

static void copy_chunk(struct code_copies *copies, struct json *json, struct code_copy chunk, pid_t tid)
{
    size_t slot =
        (size_t)(chunk.address / CHUNK_BYTES + (uint64_t)chunk.pid * 61) % MTP_COUNT(copies->recent);
    struct code_copy *last = &copies->recent[slot];
    if (last->address == chunk.address && last->pid == chunk.pid &&
        chunk.time_ns < last->time_ns + FRESH_FOR_NS)
        return;
    *last = chunk;
    unsigned char bytes[CHUNK_BYTES];
    struct iovec ours = {bytes, sizeof bytes};
    struct iovec theirs = {(void *)(uintptr_t)chunk.address, sizeof bytes};
    if ((uintptr_t)chunk.address != chunk.address ||
        syscall(SYS_process_vm_readv, (long)tid, &ours, 1L, &theirs, 1L, 0L) != CHUNK_BYTES)
        return;
    line_begin(json, "text", chunk.time_ns, chunk.pid);
    json_uint(json, "address", chunk.address);
    line_hex(json, "bytes", bytes, sizeof bytes);
    json_end_object(json);
}

void code_copy_around(struct code_copies *copies, struct json *json, uint64_t time_ns, pid_t pid, pid_t tid,
                      uint64_t ip)
{
    uint64_t first = (ip - REACH_BYTES) / CHUNK_BYTES * CHUNK_BYTES;
    for (uint64_t step = 0; step <= 2 * REACH_BYTES; step += CHUNK_BYTES)
        copy_chunk(copies, json, (struct code_copy){first + step, time_ns, pid}, tid);
}

void code_copies_forget(struct code_copies *copies, pid_t pid)
{
    for (size_t i = 0; i < MTP_COUNT(copies->recent); i++)
        if (copies->recent[i].pid == pid)
            copies->recent[i] = (struct code_copy){0};
}
