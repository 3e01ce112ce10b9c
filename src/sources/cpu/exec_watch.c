#include "sources/cpu/exec_watch.h"

#include "os/clock.h"
#include "os/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 32 << 10,
    LONGEST_RECORD = PATH_MAX + 64,
};

/* The records of an exec, a mapping and an exit begin alike, and each ends with its time. */
struct record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char program[MTP_PROGRAM_NAME_SIZE]; /* of an exec */
};

static struct mtp_exec *find_exec(struct mtp_exec_watch *watch, uint32_t pid)
{
    for (size_t i = 0; i < MTP_COUNT(watch->under_way); i++)
        if (watch->under_way[i].pid == pid)
            return &watch->under_way[i];
    return NULL;
}

static void follow(struct mtp_exec_watch *watch, const struct record *record)
{
    uint32_t type = record->header.type;
    bool begins = type == PERF_RECORD_COMM && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC);
    struct mtp_exec *exec = find_exec(watch, begins ? 0 : record->pid);
    if (!exec || record->pid == 0)
        return;
    if (begins) {
        exec->pid = record->pid;
        memcpy(exec->program, record->program, sizeof exec->program - 1);
        return;
    }
    if (type != PERF_RECORD_MMAP && type != PERF_RECORD_EXIT)
        return;
    if (type == PERF_RECORD_EXIT && !watch->dropped.any) {
        watch->dropped = (struct mtp_dropped){.any = true, .all = watch->before_first_program};
        memcpy(watch->dropped.program, exec->program, sizeof exec->program);
    }
    watch->before_first_program = false;
    exec->pid = 0;
}

/* The buffer with the oldest unread record, if that is from before `until_ns`. */
static struct mtp_perf_buffer *oldest(const struct mtp_exec_watch *watch, uint64_t until_ns,
                                      struct perf_event_header *header)
{
    struct mtp_perf_buffer *found = NULL;
    for (size_t i = 0; i < watch->buffer_count; i++) {
        struct perf_event_header next;
        uint64_t time_ns;
        if (!mtp_perf_buffer_peek(&watch->buffers[i], &next))
            continue;
        mtp_perf_buffer_copy(&watch->buffers[i], next.size - sizeof time_ns, &time_ns, sizeof time_ns);
        if (time_ns <= until_ns) {
            until_ns = time_ns;
            found = &watch->buffers[i];
            *header = next;
        }
    }
    return found;
}

static size_t most_unread(const struct mtp_exec_watch *watch)
{
    size_t most = 0;
    for (size_t i = 0; i < watch->buffer_count; i++) {
        size_t unread = mtp_perf_buffer_unread(&watch->buffers[i]);
        most = MTP_MAX(most, unread);
    }
    return most;
}

/* A task may move between CPUs, so the buffers are merged by time. */
void mtp_exec_watch_read(struct mtp_exec_watch *watch)
{
    size_t unread = most_unread(watch);
    if (unread == 0)
        return;
    struct perf_event_header header;
    uint64_t now_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    bool has_holes = unread > BUFFER_BYTES - LONGEST_RECORD;
    const struct mtp_perf_buffer *previous = NULL;
    for (struct mtp_perf_buffer *buffer; (buffer = oldest(watch, now_ns, &header)); previous = buffer) {
        struct record record = {0};
        mtp_perf_buffer_copy(buffer, 0, &record, MTP_MIN(sizeof record, (size_t)header.size));
        mtp_perf_buffer_skip(buffer, header.size);
        /* With its mapping lost, an ordinary exec would look like one that dropped its counters. */
        if (header.type == PERF_RECORD_LOST || (has_holes && buffer != previous))
            memset(watch->under_way, 0, sizeof watch->under_way);
        follow(watch, &record);
    }
}

static int watch_task(struct mtp_exec_watch *watch, const struct mtp_request *request, pid_t tid, int cpu)
{
    const struct mtp_cpu_event dummy = {PERF_TYPE_SOFTWARE, .exclude_kernel = true,
                                        .config = PERF_COUNT_SW_DUMMY};
    const struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_TIME,
        .inherit = !request->no_inherit,
        .mmap = 1,
        .comm = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    int *fds = mtp_grow(watch->fds, watch->fd_count, sizeof *fds);
    if (!fds)
        return -ENOMEM;
    watch->fds = fds;
    int fd = mtp_cpu_event_open(&dummy, attr, tid, cpu, -1);
    if (fd < 0)
        return fd == -ESRCH || fd == -ENODEV ? 0 : fd;
    fds[watch->fd_count++] = fd;
    return mtp_perf_buffer_add(&watch->buffers[cpu], fd, BUFFER_BYTES);
}

void mtp_exec_watch_open(struct mtp_exec_watch *watch, const struct mtp_counter_set *set,
                         const struct mtp_request *request)
{
    /* A program that measures itself is spared the thread and the mappings. */
    if (request->target == MTP_TARGET_SYSTEM || request->target == MTP_TARGET_SELF ||
        !(watch->buffers = calloc((size_t)set->cpu_limit, sizeof *watch->buffers)))
        return;
    watch->buffer_count = (size_t)set->cpu_limit;
    watch->before_first_program = request->target == MTP_TARGET_COMMAND;
    int rc = 0;
    for (size_t i = 0; i < set->task_count; i++)
        MTP_EACH_CPU (cpu, &set->topology->present)
            rc = rc ? rc : watch_task(watch, request, set->tasks[i].tid, cpu);
    if (rc)
        mtp_exec_watch_close(watch);
}

void mtp_exec_watch_close(struct mtp_exec_watch *watch)
{
    if (!watch->buffers)
        return;
    for (size_t i = 0; i < watch->buffer_count; i++)
        mtp_perf_buffer_unmap(&watch->buffers[i]);
    for (size_t i = 0; i < watch->fd_count; i++)
        mtp_close(&watch->fds[i]);
    free(watch->buffers);
    free(watch->fds);
    memset(watch, 0, sizeof *watch);
}
