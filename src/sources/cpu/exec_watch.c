#include "sources/cpu/exec_watch.h"

#include "os/clock.h"
#include "os/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* An exec leaves about 1 kB, so each CPU may start 1,500 programs a second. */
#define DRAIN_EVERY_NS (20 * MTP_MILLISECOND)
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

static bool may_have_overflowed(const struct mtp_exec_watch *watch)
{
    for (size_t i = 0; i < watch->buffer_count; i++)
        if (mtp_perf_buffer_unread(&watch->buffers[i]) > BUFFER_BYTES - LONGEST_RECORD)
            return true;
    return false;
}

/* A task may move between CPUs, so the buffers are merged by time. */
static void drain(void *user)
{
    struct mtp_exec_watch *watch = user;
    struct perf_event_header header;
    pthread_mutex_lock(&watch->lock);
    uint64_t now_ns = mtp_clock_ns(CLOCK_MONOTONIC);
    bool has_holes = may_have_overflowed(watch);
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
    pthread_mutex_unlock(&watch->lock);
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
    pthread_mutex_init(&watch->lock, NULL);
    int rc = 0;
    for (size_t i = 0; i < set->task_count; i++)
        MTP_EACH_CPU (cpu, &set->topology->present)
            rc = rc ? rc : watch_task(watch, request, set->tasks[i].tid, cpu);
    if (rc || mtp_ticker_start(&watch->ticker, DRAIN_EVERY_NS, drain, watch))
        mtp_exec_watch_close(watch);
}

struct mtp_dropped mtp_exec_watch_read(struct mtp_exec_watch *watch)
{
    if (!watch->buffers)
        return (struct mtp_dropped){0};
    drain(watch);
    pthread_mutex_lock(&watch->lock);
    struct mtp_dropped dropped = watch->dropped;
    pthread_mutex_unlock(&watch->lock);
    return dropped;
}

void mtp_exec_watch_close(struct mtp_exec_watch *watch)
{
    if (!watch->buffers)
        return;
    mtp_ticker_stop(&watch->ticker);
    for (size_t i = 0; i < watch->buffer_count; i++)
        mtp_perf_buffer_unmap(&watch->buffers[i]);
    for (size_t i = 0; i < watch->fd_count; i++)
        mtp_close(&watch->fds[i]);
    pthread_mutex_destroy(&watch->lock);
    free(watch->buffers);
    free(watch->fds);
    memset(watch, 0, sizeof *watch);
}
