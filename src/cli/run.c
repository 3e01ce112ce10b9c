#include "cli/run.h"

#include "cli/context.h"
#include "cli/devfreq.h"
#include "cli/run_hooks.h"
#include "cli/signals.h"
#include "core/selection.h"
#include "cpu/calibration.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/loadable.h"
#include "output/terminal.h"
#include "result/writers.h"
#include "sources/cpu/cpu.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* For include/memtraffic_markers.h. */
#define MARKERS_VARIABLE "MEMTRAFFIC_MARKERS"
#define MARKERS_LIBRARY "libmemtraffic-markers.so"
#define GRACE_NS (5 * MTP_SECOND)
#define ECHO_NS (500 * MTP_MILLISECOND)
#define LOOK_EVERY_NS (100 * MTP_MILLISECOND)
enum {
    MAX_ENV = 16
};

static struct rlimit original_fd_limit;

static void restore_for_command(void)
{
    signals_restore();
    if (original_fd_limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &original_fd_limit);
}

static int prepare_once(const struct run_options *options)
{
    static bool prepared;
    if (prepared)
        return 0;
    prepared = true;
    signals_install();
    getrlimit(RLIMIT_NOFILE, &original_fd_limit);
    struct mtp_error err;
    return options->free_devfreq_counters && devfreq_free_counters(&err) ? complain_of(&err) : 0;
}

static int cannot_run(const char *name, int rc)
{
    if (rc == -ENOENT && strchr(name, '/') && mtp_exists("%s", name))
        return complain(EXIT_NOT_FOUND, "%s: its interpreter or dynamic loader was not found", name);
    if (rc == -ENOENT)
        return complain(EXIT_NOT_FOUND, "%s: command not found", name);
    bool its_fault = rc == -EACCES || rc == -EISDIR || rc == -ENOEXEC || rc == -ENOTDIR || rc == -ETXTBSY;
    return complain(its_fault ? EXIT_CANNOT_RUN : EXIT_OUR_FAULT, "cannot run %s: %s", name, strerror(-rc));
}

static int check_target(const struct mtp_request *request)
{
    for (size_t i = 0; i < request->id_count; i++)
        if (!mtp_process_is_running(request->ids[i]))
            return complain(EXIT_OUR_FAULT, "there is no process or thread %d", request->ids[i]);
    char path[PATH_MAX];
    int rc = request->command ? mtp_find_program(request->command[0], path, sizeof path) : 0;
    return rc ? cannot_run(request->command[0], rc) : 0;
}

/* What a marked program needs to find us. With -p or -t, a command only sets the length of the run. */
static size_t add_marker_variables(const struct run *run, char **env)
{
    static char address[sizeof MTP_LINK_VARIABLE + MTP_LINK_ADDRESS_SIZE];
    static char library[sizeof MARKERS_VARIABLE + PATH_MAX];
    const struct mtp_request *request = &run->options->config.request;
    if (!run->server.address[0] || request->id_count)
        return 0;
    snprintf(address, sizeof address, MTP_LINK_VARIABLE "=%s", run->server.address);
    env[0] = address;
    snprintf(library, sizeof library, MARKERS_VARIABLE "=");
    env[1] = library;
    char *path = library + sizeof MARKERS_VARIABLE;
    return mtp_find_loadable(MARKERS_LIBRARY, request->command[0], path, PATH_MAX, &(struct mtp_error){0})
               ? 1
               : 2;
}

static int hold_command(struct run *run, char *const *argv)
{
    char *env[MAX_ENV + 3];
    size_t count = 0;
    for (; run->env && run->env[count] && count < MAX_ENV; count++)
        env[count] = run->env[count];
    count += add_marker_variables(run, env + count);
    env[count] = NULL;
    struct mtp_child_plan plan = {
        .argv = argv,
        .env = env,
        .streams = {run->options->stop_on_eof ? -1 : 0, run->command_output_to_stderr ? STDERR_FILENO : 0},
        .own_group = run->options->stop_on_eof,
        .traceable = run->options->hooks.count != 0,
        .before_exec = restore_for_command,
    };
    int rc = mtp_child_hold(&plan, &run->child);
    run->measured.command_pid = run->child.pid;
    return rc ? cannot_run(argv[0], rc) : 0;
}

static int open_session(struct run *run, const char *sources)
{
    struct mtp_session_config config = run->options->config;
    struct mtp_selection selection;
    struct mtp_error err;
    mtp_selection_parse(sources, &selection, &err);
    config.sources = sources;
    config.allow_empty = config.request.tended = true;
    int status =
        config.request.command && !selection.runs_command ? hold_command(run, config.request.command) : 0;
    if (status)
        return status;
    if (config.request.target == MTP_TARGET_COMMAND) {
        config.request.ids = &run->measured.command_pid;
        config.request.id_count = !selection.runs_command;
    }
    if (mtp_session_create(&config, &run->measured.session, &err))
        return complain_of(&err);
    const struct mtp_source *source = mtp_session_source(run->measured.session, 0);
    return source && source->command ? hold_command(run, source->command) : 0;
}

static void list_absent(const struct mtp_session *session)
{
    const struct mtp_absent_source *absent;
    for (size_t i = 0; session && (absent = mtp_session_absent(session, i)); i++)
        if (mtp_absence_matters(absent))
            print_absent(stderr, absent);
}

static bool has_source(const struct run *run)
{
    return mtp_session_source(run->measured.session, 0) != NULL;
}

static int fall_back_on_model(struct run *run)
{
    mtp_child_kill(&run->child);
    run->measured.passed_over = run->measured.session;
    run->measured.session = NULL;
    int status = open_session(run, "model");
    if (status || !has_source(run))
        return status ? status : hold_command(run, run->options->config.request.command);
    return complain(0, "no hardware counter works here, so using the cache model: expect the command to run "
                       "30 to 60 times slower");
}

static bool wants_no_bytes(const char *sources)
{
    struct mtp_selection selection;
    return mtp_selection_parse(sources, &selection, &(struct mtp_error){0}) == 0 && selection.none;
}

static int open_sources(struct run *run)
{
    const struct mtp_session_config *config = &run->options->config;
    bool has_command = config->request.target == MTP_TARGET_COMMAND;
    bool chosen = config->sources || config->require;
    int status = open_session(run, config->sources);
    if (status == 0 && !has_source(run) && run->options->model_as_fallback && has_command && !chosen)
        status = fall_back_on_model(run);
    if (status || has_source(run) || wants_no_bytes(config->sources) ||
        (config->allow_empty && !config->require))
        return status;
    /* The program may mark regions, which have counts and times all the same. */
    run->only_for_regions = has_command && !chosen;
    complain(0, "no source works, so %s; 'memtraffic doctor' has more",
             run->only_for_regions ? "there will be no bytes, only the counts and times of regions"
                                   : "nothing was run");
    list_absent(run->measured.passed_over);
    list_absent(run->measured.session);
    return run->only_for_regions ? 0 : EXIT_OUR_FAULT;
}

const char *run_listen(struct run *run)
{
    if (!run->server.address[0] && !run->server_failure.code)
        mtp_link_server_open(&run->server, run->link_address, &run->server_failure);
    return run->server.address[0] ? run->server.address : NULL;
}

static void take_marker(void *regions, struct mtp_marker *marker, const char *name)
{
    mtp_region_table_add(regions, marker, name);
}

static void hear_markers(struct run *run)
{
    struct mtp_region_table *regions = &run->measured.regions;
    regions->session = run->measured.session;
    regions->skips = run->options->checks.skips;
    regions->skip_count = run->options->checks.skip_count;
    run->server.totals = *mtp_session_link_totals(regions->session);
    run->server.readers.take_marker = take_marker;
    run->server.readers.marker_user = regions;
}

/* With -p or -t a command only sets the length of the run, and the model follows processes for itself. */
static void follow_descendants(struct run *run)
{
    const struct mtp_request *request = run->measured.request;
    const struct mtp_source *first = mtp_session_source(run->measured.session, 0);
    if (run->child.pid && !request->id_count && !request->no_inherit && !(first && first->command))
        descendants_follow(&run->descendants, run->child.pid);
}

/* Where there is a cpu row, that has the note on a file that cannot be used. */
static void load_ceiling(struct measurement *measured)
{
    struct mtp_error why = {0};
    const struct mtp_source *first = mtp_session_source(measured->session, 0);
    measured->ceiling = mtp_saved_ceiling(&why);
    if (why.code && !(first && mtp_cpu_source_plans(first)))
        measurement_warn(measured, MTP_NOTE_CALIBRATION_IGNORED, "%s", why.reason);
}

int run_open(struct run *run)
{
    const struct mtp_request *request = run->measured.request = &run->options->config.request;
    run->measured.exit_status = -1;
    run->end_ns = run->kill_ns = UINT64_MAX;
    int status = check_target(request);
    if (status == 0)
        status = prepare_once(run->options);
    if (status)
        return status;
    if (!run_listen(run))
        measurement_warn(&run->measured, MTP_NOTE_REGIONS_OFF, "regions were not measured: %s",
                         run->server_failure.reason);
    if (run->options->left_out)
        measurement_warn(&run->measured, MTP_NOTE_PROCESSES_LEFT_OUT,
                         "only root can count the app's isolated processes: %s", run->options->left_out);
    status = open_sources(run);
    if (status)
        return status;
    hear_markers(run);
    follow_descendants(run);
    load_ceiling(&run->measured);
    return 0;
}

int run_start(struct run *run)
{
    struct mtp_error err;
    int status = run_hooks_start(run);
    if (status)
        return status;
    run->measured.context = context_begin(run->measured.session, run->measured.request);
    if (mtp_session_begin(run->measured.session, &err))
        return complain_of(&err);
    if (run->options->duration_ns)
        run->end_ns = mtp_session_start_ns(run->measured.session) + run->options->duration_ns;
    int rc = run->child.pid ? mtp_child_release(&run->child) : 0;
    if (rc == 0)
        return 0;
    mtp_session_end(run->measured.session);
    context_end(run->measured.context);
    return cannot_run(run->options->config.request.command[0], rc);
}

/* With --stop-on-eof no terminal signals the command's children, so it has a process group that we signal. */
static void signal_command(const struct run *run, int number)
{
    kill(run->options->stop_on_eof ? -run->child.pid : run->child.pid, number);
}

/* The command gets the signal and some time to end by itself; a second signal is final. */
static void ask_command_to_end(struct run *run, struct stop_signal stop)
{
    /* `timeout` signals us and then our whole group, which is one request and not two. */
    if (!run->child.pid || (run->kill_ns != UINT64_MAX && mtp_now_ns() + GRACE_NS - ECHO_NS < run->kill_ns))
        return;
    if (!stop.from_terminal || run->options->stop_on_eof)
        signal_command(run, stop.number);
    run->kill_ns = run->kill_ns == UINT64_MAX ? mtp_now_ns() + GRACE_NS : 0;
}

static void collect_command(struct run *run, uint64_t now_ns)
{
    bool overdue = now_ns >= run->kill_ns;
    if (!run->child.pid || !(signals_take_child() || overdue))
        return;
    int status = mtp_child_wait(&run->child, false);
    if (status == -EAGAIN && overdue) {
        complain(0, "the command did not end when asked to, and is killed");
        signal_command(run, SIGKILL);
        mtp_child_kill(&run->child);
        status = 128 + SIGKILL;
    }
    if (status != -EAGAIN)
        run->measured.exit_status =
            status >= 0 ? status
                        : complain(EXIT_OUR_FAULT, "cannot wait for the command: %s", strerror(-status));
}

static bool targets_have_gone(struct run *run, uint64_t now_ns)
{
    const struct mtp_request *request = &run->options->config.request;
    if (request->id_count == 0 || now_ns < run->next_look_ns)
        return false;
    run->next_look_ns = now_ns + LOOK_EVERY_NS;
    for (size_t i = 0; i < request->id_count; i++)
        if (mtp_process_is_running(request->ids[i]))
            return false;
    return true;
}

static bool input_has_ended(const struct pollfd *input)
{
    char ignored[256];
    return input->revents && mtp_read(input->fd, ignored, sizeof ignored) <= 0;
}

static void wait_once(struct run *run, uint64_t wake_ns)
{
    static struct pollfd fds[2 + MTP_MAX_LINKS];
    size_t count = mtp_link_server_watch(&run->server, fds);
    bool watch_input = run->options->stop_on_eof && !run->interrupted;
    fds[count] = (struct pollfd){.fd = watch_input ? STDIN_FILENO : -1, .events = POLLIN};
    uint64_t tend_ns = mtp_session_tend(run->measured.session, mtp_now_ns());
    wake_ns = MTP_MIN(wake_ns, tend_ns);
    signals_wait(fds, count + watch_input,
                 MTP_MIN(MTP_MIN(wake_ns, run->kill_ns), mtp_link_server_due_ns(&run->server)));
    mtp_link_server_serve(&run->server, fds, count);
    mtp_region_table_catch_up(&run->measured.regions, false);
    struct stop_signal stop = signals_take_stop();
    if (!stop.number && input_has_ended(&fds[count]))
        stop = (struct stop_signal){.number = SIGINT};
    if (stop.number) {
        run->interrupted = true;
        ask_command_to_end(run, stop);
    }
}

bool run_wait(struct run *run, uint64_t deadline_ns)
{
    bool has_command = run->measured.command_pid != 0;
    bool watches_ids = !has_command && run->options->config.request.id_count;
    for (;;) {
        wait_once(run,
                  MTP_MIN(MTP_MIN(deadline_ns, run->end_ns), watches_ids ? run->next_look_ns : UINT64_MAX));
        uint64_t now_ns = mtp_now_ns();
        collect_command(run, now_ns);
        if (has_command ? !run->child.pid : run->interrupted || targets_have_gone(run, now_ns))
            return false;
        run->timed_out = now_ns >= run->end_ns;
        if (run->timed_out || now_ns >= deadline_ns)
            return !run->timed_out;
    }
}

/* After --duration. How it then ends is our doing, and so not its status. */
static void end_command(struct run *run)
{
    if (!run->child.pid)
        return;
    ask_command_to_end(run, (struct stop_signal){.number = SIGTERM});
    while (run->child.pid) {
        wait_once(run, UINT64_MAX);
        collect_command(run, mtp_now_ns());
    }
    run->measured.exit_status = -1;
}

/* The command's own status tells whether it crashed, but nothing tells that of its workers. */
static void warn_of_crashed_workers(struct measurement *measured, uint64_t end_ns)
{
    for (size_t i = 0; i < measured->regions.count; i++) {
        const struct mtp_region_stats *region = measured->regions.regions[i];
        pid_t worker = mtp_region_stats_abandoned_by(region, measured->command_pid, end_ns);
        if (worker)
            measurement_warn(measured, MTP_NOTE_WORKER_UNFINISHED,
                             "process %d never ended an instance of '%s', so it may have crashed", worker,
                             mtp_region_stats_name(region));
    }
}

static void warn_of_ending(struct run *run)
{
    struct measurement *measured = &run->measured;
    measurement_check_markers(measured);
    for (size_t i = 0; i < measured->regions.skip_count; i++) {
        const char *name = measured->regions.skips[i].region;
        if (name[0] && !run->options->traced && !mtp_region_table_has(&measured->regions, name))
            measurement_warn(measured, MTP_NOTE_SKIP_UNUSED,
                             "--skip had no effect on '%s': the program marked no such region", name);
    }
    if (run->interrupted && (measured->command_pid || run->options->duration_ns))
        measurement_warn(measured, MTP_NOTE_INTERRUPTED, "the run was interrupted");
    if (run->timed_out && measured->command_pid)
        measurement_warn(measured, MTP_NOTE_COMMAND_STOPPED,
                         "the command was stopped when --duration ran out");
}

void run_stop(struct run *run)
{
    uint64_t end_ns = mtp_now_ns();
    /* The model has its counts only once the command has ended. */
    const struct mtp_source *first = mtp_session_source(run->measured.session, 0);
    if (first && first->command)
        end_command(run);
    if (!run->child.pid && !run->interrupted && descendants_are_left(&run->descendants))
        mtp_session_add_note(run->measured.session, MTP_NOTE_LEFT_RUNNING,
                             "the command ended and left a process running, whose later work is not counted");
    run_hooks_stop(run, wait_once);
    mtp_link_server_close(&run->server);
    context_end(run->measured.context); /* first, since a late source may keep the session waiting */
    mtp_session_end(run->measured.session);
    mtp_region_table_catch_up(&run->measured.regions, true);
    end_command(run);
    warn_of_ending(run);
    if (run->measured.exit_status == 0 && !run->measured.request->id_count)
        warn_of_crashed_workers(&run->measured, end_ns);
}

int run_status(struct run *run)
{
    struct mtp_error err;
    if (run->options->config.require && mtp_session_check_required(run->measured.session, true, &err))
        return complain_of(&err);
    if (run->only_for_regions && run->measured.regions.count == 0)
        return complain(EXIT_OUR_FAULT,
                        "nothing was measured: no source works, and the program marked no region");
    return MTP_MAX(run->measured.exit_status, 0);
}

void run_close(struct run *run)
{
    hooks_close(&run->hooks);
    mtp_child_kill(&run->child);
    descendants_close(&run->descendants);
    mtp_link_server_close(&run->server);
    mtp_region_table_clear(&run->measured.regions);
    free(run->measured.warnings);
    mtp_session_close(run->measured.session);
    mtp_session_close(run->measured.passed_over);
    mtp_session_close(run->measured.context);
}
