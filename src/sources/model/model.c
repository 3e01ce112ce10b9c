/* Valgrind's cache simulation of a command. A process has a log from its start, and is done when its last
 * profile has been collected; so the logs that are left at the end belong to processes whose counts are
 * missing. */
#include "sources/model/model.h"

#include "os/child.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/model/folder.h"
#include "sources/model/functions.h"
#include "sources/model/profile.h"
#include "sources/model/valgrind.h"
#include "sources/model/workers.h"

#include <stdlib.h>
#include <string.h>

/* Well below the time that Valgrind takes to start a program, whose parts may overwrite those before its
 * exec. */
#define POLL_NS (25 * MTP_MILLISECOND)
/* For helpers that end just after the command. */
#define PATIENCE_NS (2 * MTP_SECOND)

struct model {
    struct mtp_model_folder folder;
    char **command;
    struct mtp_row *row;
    bool keeps_functions, regions_only, any_profile;
    bool settling; /* so every region is over */
    struct mtp_model_workers workers;
    struct mtp_model_functions functions;
    uint64_t parts_collected;
    bool any_process;
};

extern const struct mtp_source_ops mtp_model_ops;

static int model_open(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    struct mtp_model_cache caches[MTP_MODEL_CACHES];
    char valgrind[PATH_MAX];
    int rc = mtp_model_parse_caches(request->model_caches, caches, err);
    if (rc || (rc = mtp_valgrind_find(valgrind, sizeof valgrind, err)))
        return rc;
    struct model *model = source->state = calloc(1, sizeof *model);
    if (!model)
        return mtp_fail_memory(err);
    struct mtp_row *row = model->row = mtp_source_add_row(source, "model", "model", "process");
    mtp_append(row->method, sizeof row->method, "Valgrind's last-level misses and write-backs x %d B (",
               MTP_MODEL_LINE_BYTES);
    mtp_model_describe_caches(caches, row->method, sizeof row->method);
    mtp_append(row->method, sizeof row->method, ")");
    mtp_row_note(row, MTP_NOTE_MODELLED, MTP_ON_ALL,
                 "a simulated cache, without prefetching or the kernel's work; --cache sets its sizes");
    mtp_source_fact(source, "valgrind", "%s", valgrind);
    if (!request->command)
        return 0;
    if ((rc = mtp_model_folder_create(&model->folder, err)))
        return rc;
    model->regions_only = request->model_regions_only;
    model->keeps_functions = request->model_functions;
    source->command = model->command = mtp_valgrind_command(valgrind, model->folder.path, caches, request);
    source->poll_ns = POLL_NS;
    return model->command ? 0 : mtp_fail_memory(err);
}

/* Deletes the log, and tells whether it explained a failure. */
static bool take_log(struct model *model, const char *name, int pid)
{
    char *text;
    bool failed =
        !mtp_model_folder_read(&model->folder, name, &text) && mtp_valgrind_check_log(text, pid, model->row);
    free(text);
    mtp_model_folder_delete(&model->folder, name);
    model->any_process = true;
    return failed;
}

struct process {
    struct model *model;
    int pid;
    bool failed;
};

static int take_own_log(const char *name, void *user)
{
    struct process *process = user;
    struct mtp_model_file file;
    if (mtp_model_file_is(name, MTP_MODEL_LOG, &file) && file.pid == process->pid)
        process->failed |= take_log(process->model, name, file.pid);
    return 0;
}

/* A process has one log from its fork and one from its exec. */
static bool take_logs(struct model *model, int pid)
{
    struct process process = {model, pid};
    mtp_list_dir(take_own_log, &process, "%s", model->folder.path);
    return process.failed;
}

static int find_own_log(const char *name, void *pid)
{
    struct mtp_model_file file;
    return mtp_model_file_is(name, MTP_MODEL_LOG, &file) && file.pid == *(int *)pid;
}

/* An exec gives a log with number 1, and a fork one with a higher number. */
static bool is_forked_copy(const struct model *model, int pid)
{
    return !mtp_exists("%s/" MTP_MODEL_LOG ".%d.1", model->folder.path, pid) &&
           mtp_list_dir(find_own_log, &pid, "%s", model->folder.path) > 0;
}

static bool keep_function(const struct mtp_model_function *piece, void *user)
{
    struct model *model = user;
    struct mtp_model_function placed = *piece;
    placed.at = model->row->totals.bytes[MTP_TOTAL];
    return mtp_model_functions_add(&model->functions, &placed);
}

static void note_late_start(struct model *model)
{
    mtp_row_condition(model->row, MTP_NOTE_REGIONS_ONLY, MTP_ON_ALL,
                      "with --regions-only, a process is left out until its first region");
}

static void add_profile(struct model *model, char *text, int pid)
{
    struct mtp_profile profile;
    if (!mtp_profile_parse(text, &profile, model->keeps_functions ? keep_function : NULL, model)) {
        mtp_row_incident(model->row, MTP_NOTE_MODEL_FAILED, MTP_ON_ALL,
                         "Valgrind's counts of process %d could not be read", pid);
        return;
    }
    mtp_add_bytes(model->row->totals.bytes, MTP_READ, profile.read_bytes);
    mtp_add_bytes(model->row->totals.bytes, MTP_WRITE, profile.write_bytes);
    if (!model->settling && mtp_model_workers_misplace(&model->workers, &model->folder, pid, &profile))
        mtp_row_condition(model->row, MTP_NOTE_OTHER_PROCESS, MTP_ON_ALL,
                          "a process other than a region's own gives its counts late, so they may be in the "
                          "wrong instance");
    /* The first comes as the first region begins, so that only the whole run is marked. */
    if (model->regions_only && !model->settling &&
        (!model->any_profile || (profile.at_exit && profile.from_start)))
        note_late_start(model);
    model->any_profile = true;
    if (profile.from_start && !model->regions_only && is_forked_copy(model, pid))
        mtp_row_incident(
            model->row, MTP_NOTE_FORK_UNSEEN, MTP_ON_ALL,
            "the counts of process %d include its parent's, because Valgrind found no fork function; "
            "do not strip a static program",
            pid);
    if (profile.at_exit)
        take_logs(model, pid);
}

static int collect_profile(const char *name, void *user)
{
    struct model *model = user;
    struct mtp_model_file file;
    if (!mtp_model_file_is(name, MTP_MODEL_PROFILE, &file))
        return 0;
    char *text;
    int rc = mtp_model_folder_read(&model->folder, name, &text);
    if (rc == 0 && mtp_profile_is_complete(text)) {
        mtp_model_folder_delete(&model->folder, name);
        model->parts_collected += file.number != 0;
        add_profile(model, text, file.pid);
    }
    free(text);
    return rc;
}

static int collect(struct model *model)
{
    uint64_t written = mtp_model_folder_parts_written(&model->folder);
    int rc = mtp_list_dir(collect_profile, model, "%s", model->folder.path);
    if (rc == 0 && model->parts_collected < written) {
        model->parts_collected = written;
        mtp_row_incident(
            model->row, MTP_NOTE_COUNTS_LOST, MTP_ON_ALL,
            "counts from before an exec were overwritten while memtraffic was held up; run it again");
    }
    return rc;
}

static int model_read(struct mtp_source *source, struct mtp_error *err)
{
    struct model *model = source->state;
    int rc = model->command ? collect(model) : 0;
    return rc ? mtp_fail_errno(err, rc, "cannot read Valgrind's files in %s", model->folder.path) : 0;
}

static int find_running(const char *name, void *user)
{
    (void)user;
    struct mtp_model_file file;
    return mtp_model_file_is(name, MTP_MODEL_LOG, &file) && mtp_process_is_running(file.pid);
}

static int report_missing(const char *name, void *user)
{
    struct model *model = user;
    struct mtp_model_file file;
    if (!mtp_model_file_is(name, MTP_MODEL_LOG, &file) || !mtp_exists("%s/%s", model->folder.path, name) ||
        take_logs(model, file.pid))
        return 0;
    if (mtp_process_is_running(file.pid))
        mtp_row_incident(
            model->row, MTP_NOTE_PROCESS_RUNNING, MTP_ON_ALL,
            "process %d outlived the command, and gives its counts only when it ends; make the command "
            "wait for it",
            file.pid);
    else
        mtp_row_incident(model->row, MTP_NOTE_COUNTS_LOST, MTP_ON_ALL,
                         "process %d wrote no counts: it was killed, or Valgrind gave up with a message on "
                         "standard error, or it could not write in %s",
                         file.pid, model->folder.path);
    return 0;
}

static void model_settle(struct mtp_source *source, uint64_t stop_ns)
{
    struct model *model = source->state;
    if (!model->command)
        return;
    model->settling = true;
    while (mtp_list_dir(find_running, NULL, "%s", model->folder.path) > 0 &&
           mtp_now_ns() < stop_ns + PATIENCE_NS) {
        collect(model);
        mtp_sleep_ns(POLL_NS);
    }
    collect(model);
    mtp_list_dir(report_missing, model, "%s", model->folder.path);
    if (model->regions_only && model->row->totals.bytes[MTP_TOTAL] == 0)
        note_late_start(model);
    if (!model->any_process)
        mtp_row_incident(model->row, MTP_NOTE_MODEL_FAILED, MTP_ON_ALL, "Valgrind did not start the command");
}

static void model_close(struct mtp_source *source)
{
    struct model *model = source->state;
    if (!model)
        return;
    mtp_model_folder_remove(&model->folder);
    mtp_valgrind_free_command(model->command);
    mtp_model_functions_free(&model->functions);
    free(model->workers.items);
    free(model);
}

const struct mtp_model_function *mtp_model_function(const struct mtp_source *source, size_t index)
{
    if (source->ops != &mtp_model_ops)
        return NULL;
    const struct model *model = source->state;
    return index < model->functions.count ? &model->functions.items[index] : NULL;
}

const char *mtp_model_folder_path(const struct mtp_source *source)
{
    return source && source->ops == &mtp_model_ops ? ((const struct model *)source->state)->folder.path
                                                   : NULL;
}

const struct mtp_source_ops mtp_model_ops = {
    .name = "model",
    .engine = "cpu",
    .flags = MTP_SOURCE_WHEN_NAMED | MTP_SOURCE_RUNS_COMMAND,
    .open = model_open,
    .read = model_read,
    .close = model_close,
    .settle = model_settle,
};
