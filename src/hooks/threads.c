/* The tracer's list of threads, and their shares of address spaces. */
#include "hooks/calls.h"

#include <stdlib.h>
#include <unistd.h>

struct thread *thread_find(pid_t tid)
{
    for (size_t i = 0; i < tracer.thread_count; i++)
        if (tracer.threads[i]->tid == tid)
            return tracer.threads[i];
    return NULL;
}

struct thread *thread_add(pid_t tid)
{
    struct thread **threads = mtp_grow(tracer.threads, tracer.thread_count, sizeof(struct thread *));
    if (threads)
        tracer.threads = threads;
    struct thread *thread = threads ? calloc(1, sizeof *thread) : NULL;
    if (thread) {
        thread->tid = tid;
        threads[tracer.thread_count++] = thread;
    }
    return thread;
}

struct detour_area *space_add_area(struct space *space, struct detour_area area)
{
    struct detour_area *areas = mtp_grow(space->areas, space->area_count, sizeof *areas);
    if (!areas)
        return NULL;
    space->areas = areas;
    areas[space->area_count] = area;
    return &areas[space->area_count++];
}

void space_release(struct space *space)
{
    if (!space || --space->users)
        return;
    if (space->connection > 0)
        close(space->connection);
    free(space->sites);
    free(space->modules);
    free(space->areas);
    free(space->batches);
    free(space);
}

void thread_move(struct thread *thread, pid_t pid, struct space *space)
{
    calls_forget(thread);
    space_release(thread->space);
    thread->pid = pid;
    thread->space = space;
    if (space)
        space->users++;
}

void thread_remove(struct thread *thread)
{
    size_t at = 0;
    while (tracer.threads[at] != thread)
        at++;
    tracer.threads[at] = tracer.threads[--tracer.thread_count];
    thread_move(thread, 0, NULL);
    free(thread->calls);
    free(thread);
}
