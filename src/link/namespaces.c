#include "link/namespaces.h"

#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Smaller differences are taken for the noise of reading two clocks. */
#define LEAST_OFFSET_NS MTP_MILLISECOND
enum {
    MAX_THREADS = 65536
};

/* The boot clock less the real one, which no namespace moves, and how far off that may be. */
static int64_t clock_gap_ns(uint64_t boottime_ns, const uint64_t realtime_ns[2], uint64_t *error_ns)
{
    uint64_t span_ns = mtp_rise(realtime_ns[0], realtime_ns[1]);
    *error_ns += span_ns;
    return (int64_t)(boottime_ns - realtime_ns[0] - span_ns / 2);
}

struct mtp_namespaces mtp_namespaces_of(pid_t pid, const struct mtp_link_hello *hello)
{
    uint64_t realtime_ns[2] = {mtp_clock_ns(CLOCK_REALTIME)};
    uint64_t boottime_ns = mtp_now_ns();
    realtime_ns[1] = mtp_clock_ns(CLOCK_REALTIME);
    uint64_t error_ns = LEAST_OFFSET_NS;
    uint64_t ahead_ns = (uint64_t)clock_gap_ns(hello->boottime_ns, hello->realtime_ns, &error_ns) -
                        (uint64_t)clock_gap_ns(boottime_ns, realtime_ns, &error_ns);
    bool moved = ahead_ns + error_ns > 2 * error_ns;
    return (struct mtp_namespaces){pid, pid && pid != hello->pid, moved ? (int64_t)ahead_ns : 0};
}

/* The last id of the NSpid line is the one that the thread knows itself by. */
static int32_t innermost_id(pid_t pid, int32_t tid)
{
    char *status;
    if (mtp_read_file(&status, 1 << 20, "/proc/%d/task/%d/status", pid, tid))
        return 0;
    char *line = strstr(status, "\nNSpid:");
    int32_t id = tid;
    if (line) {
        line[1 + strcspn(line + 1, "\n")] = '\0';
        const char *last = strrchr(line, '\t');
        id = last ? (int32_t)strtol(last, NULL, 10) : 0;
    }
    free(status);
    return id;
}

/* "self" or a process id. */
static int64_t boottime_offset_ns(const char *process)
{
    char offsets[256];
    const char *line = mtp_read_text(offsets, sizeof offsets, "/proc/%s/timens_offsets", process)
                           ? NULL
                           : strstr(offsets, "boottime");
    if (!line)
        return 0;
    char *rest;
    int64_t seconds = strtoll(line + strlen("boottime"), &rest, 10);
    return seconds * (int64_t)MTP_SECOND + strtoll(rest, NULL, 10);
}

struct mtp_namespaces mtp_namespaces_from_proc(pid_t pid)
{
    char process[16];
    snprintf(process, sizeof process, "%d", pid);
    int32_t inner = innermost_id(pid, pid);
    return (struct mtp_namespaces){pid, inner && inner != pid,
                                   inner ? boottime_offset_ns(process) - boottime_offset_ns("self") : 0};
}

struct search {
    pid_t pid;
    int32_t theirs;
};

static int match_thread(const char *name, void *user)
{
    const struct search *search = user;
    int32_t ours = (int32_t)strtol(name, NULL, 10);
    return innermost_id(search->pid, ours) == search->theirs ? ours : 0;
}

int32_t mtp_namespaces_tid(struct mtp_namespaces *namespaces, int32_t tid, bool afresh)
{
    if (!namespaces->own_ids)
        return tid;
    /* The newest first: those are the threads that are still at work. */
    size_t at = namespaces->thread_count;
    while (at > 0 && namespaces->threads[at - 1].theirs != tid)
        at--;
    if (at > 0 && !afresh)
        return namespaces->threads[at - 1].ours;
    int found =
        mtp_list_dir(match_thread, &(struct search){namespaces->pid, tid}, "/proc/%d/task", namespaces->pid);
    struct mtp_thread_ids ids = {tid, MTP_MAX(found, 0)};
    if (at == 0 && namespaces->thread_count < MAX_THREADS) {
        struct mtp_thread_ids *threads = mtp_grow(namespaces->threads, namespaces->thread_count, sizeof ids);
        if (threads) {
            namespaces->threads = threads;
            at = ++namespaces->thread_count;
        }
    }
    if (at > 0)
        namespaces->threads[at - 1] = ids;
    return ids.ours;
}

void mtp_namespaces_free(struct mtp_namespaces *namespaces)
{
    free(namespaces->threads);
}
