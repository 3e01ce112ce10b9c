#include "sources/model/workers.h"

#include "os/clock.h"
#include "os/file.h"

/* Of the processor, under Valgrind. Less is a process that woke and went back to waiting. */
#define LEAST_WORK_NS MTP_MILLISECOND

struct mtp_model_worker {
    int pid;
    uint64_t used_ns; /* at the last boundary or profile */
    bool holds_back;  /* counts from before some boundary */
};

static struct mtp_model_worker *find(struct mtp_model_workers *workers, int pid)
{
    for (size_t i = 0; i < workers->count; i++)
        if (workers->items[i].pid == pid)
            return &workers->items[i];
    struct mtp_model_worker *items = mtp_grow(workers->items, workers->count, sizeof *items);
    if (!items)
        return NULL;
    workers->items = items;
    items[workers->count].pid = pid;
    return &items[workers->count++];
}

static bool has_worked(struct mtp_model_worker *worker)
{
    clockid_t clock;
    uint64_t before_ns = worker->used_ns;
    worker->used_ns = clock_getcpuclockid(worker->pid, &clock) ? 0 : mtp_clock_ns(clock);
    return worker->used_ns > before_ns + LEAST_WORK_NS;
}

struct search {
    struct mtp_model_workers *workers;
    int except;
    bool found;
};

static int check_process(const char *name, void *user)
{
    struct search *search = user;
    struct mtp_model_file file;
    if (!mtp_model_file_is(name, MTP_MODEL_LOG, &file) || file.pid == search->except)
        return 0;
    struct mtp_model_worker *worker = find(search->workers, file.pid);
    if (worker && has_worked(worker))
        worker->holds_back = search->found = true;
    search->found |= !worker;
    return 0;
}

bool mtp_model_workers_misplace(struct mtp_model_workers *workers, const struct mtp_model_folder *folder,
                                int pid, const struct mtp_profile *profile)
{
    struct search search = {workers, pid};
    struct mtp_model_worker *writer = find(workers, pid);
    if (writer) {
        search.found = writer->holds_back;
        writer->holds_back = false;
        has_worked(writer);
        if (profile->at_exit)
            *writer = workers->items[--workers->count];
    }
    if (profile->at_boundary)
        mtp_list_dir(check_process, &search, "%s", folder->path);
    return search.found;
}
