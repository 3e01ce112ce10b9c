#include "cli/run_options.h"

#include "cli/app.h"
#include "core/selection.h"
#include "os/clock.h"
#include "os/text.h"
#include "output/terminal.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ALL_CPUS = 1,
    PID,
    TID,
    APP,
    PUSH,
    DURATION,
    SOURCE,
    REQUIRE,
    UNLOCK,
    USER_ONLY,
    CACHE,
    CPU,
    EVENT,
    GROUP,
    NO_INHERIT,
    DEVFREQ,
    PER_CORE,
    PER_THREAD,
    TOKENS,
    FRAMES,
    REGION,
    MARK,
    REGIONS_ONLY,
    EXPECT,
    BUDGET,
    SKIP,
    OUTPUT,
    OUTPUT_FD,
    STOP_ON_EOF,
    LEFT_OUT,
};

const struct flag run_flags[] = {
    {"--output", "-o", "FILE", "where to write; - is standard output", OUTPUT},
    {"--all-cpus", "-a", NULL, "the whole system", ALL_CPUS},
    {"--pid", "-p", "PID,...", "running processes", PID},
    {"--tid", "-t", "TID,...", "running threads", TID},
    {"--app", NULL, "PACKAGE", "a running, debuggable Android app", APP},
    {"--push", NULL, "FILE", "with --adb: send a file or folder that the command needs", PUSH},
    {"--tokens", NULL, NULL, "bytes per token of llama.cpp", TOKENS},
    {"--frames", NULL, NULL, "bytes per frame of Vulkan, EGL or GLX", FRAMES},
    {"--region", NULL, "[NAME=]FUNCTION", "each call is an instance of a region", REGION},
    {"--mark", NULL, "[NAME=]FUNCTION", "each call ends one instance and begins the next", MARK},
    {"--duration", NULL, "S", "stop after this many seconds", DURATION},
    {"--source", NULL, "LIST", "sources or engines, such as cpu,gpu, model or none", SOURCE},
    {"--require", NULL, NULL, "fail if one of them gives no figure", REQUIRE},
    {"--unlock", NULL, NULL, "turn the Adreno counter switch on for this run", UNLOCK},
    {"--user-only", NULL, NULL, "leave out kernel mode on purpose, as Android 16 demands", USER_ONLY},
    {"--cache", NULL, "SIZES", "the model's caches, such as D1=64KiB,LL=8MiB", CACHE},
    {"--regions-only", NULL, NULL, "start the model at the first region", REGIONS_ONLY},
    {"--per-core", NULL, NULL, "a row for each CPU", PER_CORE},
    {"--per-thread", NULL, NULL, "a row for each thread", PER_THREAD},
    {"--expect", NULL, "[REGION=]BYTES", "show measured over expected", EXPECT},
    {"--budget", NULL, "SPEC", "exit with 123 unless, say, 'token:cpu.read<=420MB'", BUDGET},
    {"--skip", NULL, "[REGION=]N", "leave out the first N instances, as warm-up", SKIP},
    {"--event", "-e", "EVENTS", "raw events; see 'memtraffic list'", EVENT},
    {"--group", NULL, "EVENTS", "raw events that are scheduled together", GROUP},
    {"--cpu", NULL, "LIST", "only these CPUs, for the events that follow", CPU},
    {"--no-inherit", NULL, NULL, "leave out later threads and children", NO_INHERIT},
    {"--use-devfreq-counters", NULL, NULL, "borrow the mem_latency governor's counters (root)", DEVFREQ},
    {"--stop-on-eof", NULL, NULL, "stop when standard input ends", STOP_ON_EOF},
    {"--output-fd", NULL, "N", NULL, OUTPUT_FD},
    {"--left-out", NULL, "NAMES", NULL, LEFT_OUT},
    {0},
};

static int set_target(struct run_options *options, const struct args *args, enum mtp_target_kind target)
{
    if (options->target_flag && options->target_flag != args->flag->name)
        return args_refuse(args, "cannot be used with %s", options->target_flag);
    options->target_flag = args->flag->name;
    options->config.request.target = target;
    return 0;
}

static int add_ids(struct run_options *options, const struct args *args, char *list)
{
    struct mtp_request *request = &options->config.request;
    for (const char *word; (word = mtp_next_item(&list, ", \n"));) {
        uint64_t id;
        if (!mtp_parse_u64(word, &id) || id == 0 || id > INT_MAX)
            return args_refuse(args, "'%s' is not an id; for a name, try \"$(pidof NAME)\"", word);
        size_t at = 0;
        while (at < request->id_count && options->ids[at] != (pid_t)id)
            at++;
        if (at == MAX_TARGET_IDS)
            return args_refuse(args, "more than %d ids", MAX_TARGET_IDS);
        options->ids[at] = (pid_t)id;
        request->id_count = MTP_MAX(request->id_count, at + 1);
    }
    request->ids = options->ids;
    if (request->id_count == 0)
        return args_refuse(args, "the list is empty");
    return set_target(options, args, args->flag->id == PID ? MTP_TARGET_PROCESSES : MTP_TARGET_THREADS);
}

static int add_events(struct run_options *options, const struct args *args, char *list)
{
    struct mtp_request *request = &options->config.request;
    size_t before = request->event_count;
    unsigned group = args->flag->id == GROUP ? ++options->group_count : 0;
    for (const char *name; (name = mtp_next_event(&list));) {
        if (request->event_count == MTP_MAX_EVENTS)
            return args_refuse(args, "more than %d events", MTP_MAX_EVENTS);
        struct mtp_event_request *events = mtp_grow(options->events, request->event_count, sizeof *events);
        if (events)
            request->events = options->events = events;
        if (!events || !(name = strdup(name)))
            return complain(EXIT_OUR_FAULT, "out of memory");
        events[request->event_count++] = (struct mtp_event_request){name, options->event_cpus, group};
    }
    return request->event_count == before ? args_refuse(args, "the list is empty") : 0;
}

static int take_list(struct run_options *options, const struct args *args,
                     int (*take)(struct run_options *, const struct args *, char *))
{
    char *list = strdup(args->value);
    int status = list ? take(options, args, list) : complain(EXIT_OUR_FAULT, "out of memory");
    free(list);
    return status;
}

/* As in simpleperf, the first --cpu also applies to the events before it. */
static int choose_cpus(struct run_options *options, const struct args *args)
{
    struct mtp_request *request = &options->config.request;
    if (!mtp_cpuset_parse(args->value, &options->event_cpus) || mtp_cpuset_count(&options->event_cpus) == 0)
        return args_refuse(args, "'%s' is not a list of CPUs, such as 0-3,8", args->value);
    for (size_t i = 0; i < request->event_count && mtp_cpuset_count(&request->cpus) == 0; i++)
        options->events[i].cpus = options->event_cpus;
    MTP_EACH_CPU (cpu, &options->event_cpus)
        mtp_cpuset_add(&request->cpus, cpu);
    return 0;
}

static int add_sources(struct run_options *options, const struct args *args)
{
    struct mtp_selection selection;
    struct mtp_error err;
    mtp_append(options->sources, sizeof options->sources, "%s,", args->value);
    options->config.sources = options->sources;
    return mtp_selection_parse(options->sources, &selection, &err) ? args_refuse(args, "%s", err.reason) : 0;
}

static int add_check(struct run_options *options, const struct args *args)
{
    struct mtp_error err;
    int rc = args->flag->id == SKIP     ? checks_add_skip(&options->checks, args->value, &err)
             : args->flag->id == EXPECT ? checks_add_expectation(&options->checks, args->value, &err)
                                        : checks_add_budget(&options->checks, args->value, &err);
    return rc ? args_refuse(args, "%s", err.reason) : 0;
}

static int add_hook(struct run_options *options, const struct args *args)
{
    struct mtp_error err;
    enum hook_role role = args->flag->id == MARK ? HOOK_MARK : HOOK_REGION;
    return hook_list_add(&options->hooks, args->value, role, &err) ? args_refuse(args, "%s", err.reason) : 0;
}

static int take_valued_flag(struct run_options *options, const struct args *args)
{
    uint64_t fd = 0;
    int status = 0;
    switch (args->flag->id) {
    case PID:
    case TID:
        return take_list(options, args, add_ids);
    case APP:
        options->app = args->value;
        return set_target(options, args, MTP_TARGET_PROCESSES);
    case PUSH:
        return args_refuse(args, "it goes with --adb, as in 'memtraffic --adb stat --push FILE ...'");
    case DURATION:
        return args_time(args, MTP_SECOND, MTP_MILLISECOND, 10000000 * MTP_SECOND, &options->duration_ns);
    case SOURCE:
        return add_sources(options, args);
    case CPU:
        return choose_cpus(options, args);
    case EVENT:
    case GROUP:
        return take_list(options, args, add_events);
    case EXPECT:
    case BUDGET:
    case SKIP:
        return add_check(options, args);
    case REGION:
    case MARK:
        return add_hook(options, args);
    case CACHE:
        options->config.request.model_caches = args->value;
        break;
    case LEFT_OUT:
        options->left_out = args->value[0] ? args->value : NULL;
        break;
    case OUTPUT:
        options->output_path = args->value;
        break;
    default:
        status = args_number(args, 1, INT_MAX, &fd);
        options->output_fd = (int)fd;
    }
    return status;
}

static int take_switch(struct run_options *options, const struct args *args)
{
    struct mtp_request *request = &options->config.request;
    if (args->flag->id == ALL_CPUS)
        return set_target(options, args, MTP_TARGET_SYSTEM);
    if (args->flag->id == TOKENS || args->flag->id == FRAMES) {
        (args->flag->id == TOKENS ? hook_list_add_tokens : hook_list_add_frames)(&options->hooks);
        return 0;
    }
    bool *const switches[] = {
        [REQUIRE] = &options->config.require,
        [UNLOCK] = &request->unlock,
        [NO_INHERIT] = &request->no_inherit,
        [DEVFREQ] = &options->free_devfreq_counters,
        [PER_CORE] = &request->per_core,
        [PER_THREAD] = &request->per_thread,
        [STOP_ON_EOF] = &options->stop_on_eof,
        [USER_ONLY] = &request->user_only,
        [REGIONS_ONLY] = &request->model_regions_only,
    };
    *switches[args->flag->id] = true;
    return 0;
}

static int finish(struct run_options *options, const struct args *args)
{
    struct mtp_request *request = &options->config.request;
    request->command = args->command;
    if (!options->target_flag)
        request->target = MTP_TARGET_COMMAND;
    if (!options->target_flag && !request->command)
        return complain(EXIT_USAGE,
                        "nothing to measure: give a command after --, or -a, -p PID or --app PACKAGE");
    struct mtp_selection selection;
    struct mtp_error err;
    mtp_selection_parse(options->config.sources, &selection, &err);
    if (selection.runs_command && (options->target_flag || request->event_count))
        return complain(EXIT_USAGE, "the model runs a command of its own, and cannot be used with %s",
                        options->target_flag ? options->target_flag : "raw events");
    if (request->model_regions_only &&
        (options->target_flag || (options->config.sources && !selection.runs_command)))
        return complain(EXIT_USAGE,
                        "--regions-only is for a command under the cache model; counters need no such help");
    request->model_debugged = options->hooks.count != 0;
    if (options->hooks.count && request->target == MTP_TARGET_SYSTEM && !request->command)
        return complain(
            EXIT_USAGE,
            "regions at functions need a program: give a command after --, or -p PID in place of -a");
    if (request->per_thread && request->target == MTP_TARGET_SYSTEM)
        return complain(EXIT_USAGE, "--per-thread cannot be used with -a, whose counters belong to CPUs");
    return 0;
}

static void keep_for_app(struct run_options *options, const struct args *args, int first, int end)
{
    for (int i = first; i < end; i++)
        options->app_argv[options->app_argc++] = args->argv[i];
}

int run_options_next(struct run_options *options, struct args *args)
{
    if (!options->app_argv) {
        options->app_argv = calloc((size_t)args->argc + 1, sizeof *options->app_argv);
        if (!options->app_argv) {
            args->status = complain(EXIT_OUR_FAULT, "out of memory");
            return ARGS_EXIT;
        }
        keep_for_app(options, args, 0, 1);
    }
    for (;;) {
        int first = args->used + 1;
        int id = args_next(args);
        if (id == ARGS_EXIT)
            return id;
        if (id != APP && id != OUTPUT)
            keep_for_app(options, args, first, id == ARGS_DONE ? args->argc : args->used + 1);
        if (id >= FIRST_VERB_FLAG)
            return id;
        args->status = id == ARGS_DONE     ? finish(options, args)
                       : args->flag->value ? take_valued_flag(options, args)
                                           : take_switch(options, args);
        if (args->status || id == ARGS_DONE)
            return args->status ? ARGS_EXIT : ARGS_DONE;
    }
}

void run_options_free(struct run_options *options)
{
    for (size_t i = 0; i < options->config.request.event_count; i++)
        free((char *)options->events[i].name);
    free(options->events);
    free(options->app_argv);
    checks_free(&options->checks);
    hook_list_free(&options->hooks);
}

int run_options_open_output(const struct run_options *options, enum earlier_file earlier,
                            struct output *output)
{
    struct mtp_error err;
    int rc = options->output_path ? output_open(output, options->output_path, earlier, &err)
             : options->output_fd ? output_adopt(output, options->output_fd, "the output", &err)
                                  : output_adopt(output, STDERR_FILENO, "standard error", &err);
    return rc ? complain_of(&err) : 0;
}

int run_in_app(const struct run_options *options, struct output *output)
{
    return app_run(options->app, options->app_argc, options->app_argv, output);
}
