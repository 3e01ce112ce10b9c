#include "sources/cpu/threads.h"

#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CHILDREN_LIMIT = 1 << 20
};

static struct mtp_thread *next_thread(struct mtp_threads *threads)
{
    struct mtp_thread *grown = mtp_grow(threads->threads, threads->count, sizeof *grown);
    if (!grown)
        return NULL;
    threads->threads = grown;
    return &grown[threads->count];
}

static void read_name(struct mtp_thread *thread, pid_t tid)
{
    char name[4 * MTP_THREAD_NAME_SIZE];
    int rc = mtp_read_text(name, sizeof name, "/proc/%d/comm", (int)tid);
    if (rc == 0)
        mtp_copy(thread->name, sizeof thread->name, name);
    thread->ended = rc == -ENOENT || rc == -ESRCH;
}

static bool is_named(const struct mtp_request *request, pid_t tid)
{
    for (size_t i = 0; request->target != MTP_TARGET_THREADS && i < request->id_count; i++)
        if (request->ids[i] == tid)
            return true;
    return request->target == MTP_TARGET_SELF && tid == getpid();
}

void mtp_threads_open(struct mtp_threads *threads, const struct mtp_counter_set *inherited,
                      const struct mtp_request *request, bool second_set)
{
    struct mtp_request alone = *request;
    struct mtp_event_group event_group = inherited->event_groups[0];
    struct mtp_error ignored;
    alone.no_inherit = true;
    event_group.flags = 0;
    threads->target = request->target;
    threads->own.topology = inherited->topology;
    if (second_set && mtp_counter_set_add_event_group(&threads->own, &event_group))
        mtp_counter_set_open(&threads->own, &alone, &ignored);

    const struct mtp_counter_set *set = threads->own.task_count ? &threads->own : inherited;
    for (struct mtp_thread *thread; threads->count < set->task_count && (thread = next_thread(threads));) {
        pid_t tid = set->tasks[threads->count++].tid;
        thread->leads = is_named(request, tid);
        if (request->target != MTP_TARGET_COMMAND || !request->command) {
            read_name(thread, tid);
            continue;
        }
        /* Until its exec it has our name. */
        const char *slash = strrchr(request->command[0], '/');
        mtp_copy(thread->name, sizeof thread->name, slash ? slash + 1 : request->command[0]);
    }
    threads->count_at_open = threads->count;
}

static void adopt(struct mtp_threads *threads, const char *id, bool leads)
{
    uint64_t tid;
    if (!mtp_parse_u64(id, &tid) || threads->count != threads->own.task_count)
        return;
    for (size_t i = threads->count; i-- > 0;)
        if (threads->own.tasks[i].tid == (pid_t)tid && !threads->own.tasks[i].retired)
            return;
    struct mtp_thread *thread = next_thread(threads);
    if (!thread || !mtp_counter_set_add_task(&threads->own, (pid_t)tid))
        return;
    thread->leads = leads;
    read_name(thread, (pid_t)tid);
    threads->count++;
}

static int adopt_thread(const char *id, void *threads)
{
    adopt(threads, id, false);
    return 0;
}

static void adopt_children(struct mtp_threads *threads, pid_t tid)
{
    char *text;
    if (mtp_read_file(&text, CHILDREN_LIMIT, "/proc/%d/task/%d/children", (int)tid, (int)tid))
        return;
    char *rest = text;
    for (const char *id; (id = mtp_next_item(&rest, " "));)
        adopt(threads, id, true);
    free(text);
}

void mtp_threads_read(struct mtp_threads *threads, const struct mtp_counter_set *inherited)
{
    struct mtp_error ignored;
    bool second_set = threads->own.task_count > 0;
    const struct mtp_counter_set *set = second_set ? &threads->own : inherited;
    for (size_t i = 0; i < threads->count; i++) {
        pid_t tid = set->tasks[i].tid;
        if (threads->threads[i].ended)
            continue;
        if (set->tasks[i].total.ns > 0 || i >= threads->count_at_open)
            read_name(&threads->threads[i], tid);
        if (second_set && threads->threads[i].leads)
            mtp_list_dir(adopt_thread, threads, "/proc/%d/task", (int)tid);
        /* A running process may have children from before we came, which are no part of its figure. */
        if (second_set && threads->target == MTP_TARGET_COMMAND)
            adopt_children(threads, tid);
    }
    threads->stale = second_set && mtp_counter_set_read(&threads->own, &ignored);
    for (size_t i = 0; second_set && !threads->stale && i < threads->count; i++)
        if (threads->threads[i].ended && !threads->own.tasks[i].retired)
            mtp_counter_set_retire(&threads->own, &threads->own.tasks[i]);
}

void mtp_threads_close(struct mtp_threads *threads)
{
    mtp_counter_set_close(&threads->own);
    free(threads->threads);
}
