#include "cli/run_hooks.h"
#include "cli/signals.h"
#include "cli/verbs.h"
#include "os/clock.h"
#include "os/ticker.h"
#include "output/terminal.h"
#include "result/spread.h"
#include "result/writers.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    JSON = FIRST_VERB_FLAG,
    CSV,
    VERBOSE,
    INTERVAL,
    ONLY_VALUES,
    REPEAT,
    IDLE,
    PRINT_COUNTERS,
};

static const struct flag stat_flags[] = {
    {"--json", NULL, NULL, "write JSON", JSON},
    {"--csv", NULL, NULL, "write CSV", CSV},
    {"--verbose", "-v", NULL, "also show each source's details, and counters' times", VERBOSE},
    {"--interval", "-I", "MS", "also report the totals so far at this period", INTERVAL},
    {"--interval-only-values", NULL, NULL, "report each interval alone instead", ONLY_VALUES},
    {"--repeat", "-r", "N", "run N times, and give the median and the range", REPEAT},
    {"--idle", NULL, "S", "first measure S seconds of idle, and show it apart", IDLE},
    {"--print-hw-counter", NULL, NULL, "only show how many counters are free", PRINT_COUNTERS},
    {0},
};

static const char usage[] = "Usage: memtraffic stat [OPTIONS] [-- COMMAND...]\n\n"
                            "Counts the bytes read and written, and reports to standard error.\n"
                            "In the text, ~ marks an estimate, and <= and >= a bound.";

static const char examples[] =
    "  memtraffic stat -- ./bench\n"
    "  memtraffic stat -a --duration 5 --source cpu,gpu\n"
    "  memtraffic stat --expect token=400MB --budget 'token:cpu.read<=420MB' -- ./llm\n"
    "  memtraffic stat -a --cpu 0-3 -e r73 --cpu 4-7 -e r70 --duration 1";

struct stat_job {
    struct run_options options;
    int format; /* JSON, CSV or 0 */
    bool verbose, only_values, only_counters;
    uint64_t repeat, idle_ns;
    struct output output;
    bool wrote_before, has_events;
    struct result *runs;
    size_t run_count;
    struct result idle;
};

static int take_flag(struct stat_job *job, struct args *args, int id)
{
    switch (id) {
    case JSON:
    case CSV:
        if (job->format && job->format != id)
            return args_refuse(args, "choose either --json or --csv");
        job->format = id;
        return 0;
    case INTERVAL:
        return args_time(args, MTP_MILLISECOND, MTP_MILLISECOND, 86400 * MTP_SECOND,
                         &job->options.interval_ns);
    case REPEAT:
        return args_number(args, 1, MAX_RUNS, &job->repeat);
    case IDLE:
        return args_time(args, MTP_SECOND, MTP_MILLISECOND, 3600 * MTP_SECOND, &job->idle_ns);
    default:
        job->verbose |= id == VERBOSE;
        job->only_values |= id == ONLY_VALUES;
        job->only_counters |= id == PRINT_COUNTERS;
        return 0;
    }
}

static int check_flags(const struct stat_job *job)
{
    if (job->only_values && !job->options.interval_ns)
        return complain(EXIT_USAGE, "--interval-only-values needs --interval");
    if (job->repeat > 1 && job->options.interval_ns)
        return complain(EXIT_USAGE, "--repeat cannot be used with --interval");
    if (job->repeat > 1 && !job->options.config.request.command && !job->options.duration_ns)
        return complain(EXIT_USAGE, "--repeat needs a command or --duration");
    return 0;
}

static int show(struct stat_job *job, const struct report *report)
{
    struct mtp_error err;
    if (output_begin(&job->output, &err))
        return complain_of(&err);
    FILE *out = job->output.stream;
    /* A core of unknown width gives events unasked. The first rows fix the columns. */
    if (!job->wrote_before)
        job->has_events |= job->options.config.request.event_count || report->result->event_count;
    if (job->format == JSON)
        write_json(&(struct json){.out = out, .indent = !job->options.interval_ns}, NULL, report);
    else if (job->format == CSV)
        write_csv(out, report, !job->wrote_before, job->has_events);
    else
        write_text(out, report);
    job->wrote_before = true;
    output_flush(&job->output);
    for (size_t i = 0; job->format == CSV && i < report->result->warning_count; i++)
        complain(0, "warning: %s", report->result->warnings[i].text);
    return 0;
}

static void show_interval(struct stat_job *job, struct run *run)
{
    struct result result = {0};
    job->has_events |= run->measured.context != NULL; /* they come only with the last rows */
    result_of_interval(&result, &run->measured, job->only_values ? MTP_INTERVAL : MTP_WHOLE);
    if (!result.out_of_memory)
        show(job,
             &(struct report){.result = &result, .runs = &result, .run_count = 1, .verbose = job->verbose});
    result_free(&result);
    mtp_session_next_interval(run->measured.session);
}

static int measure_idle(struct stat_job *job, struct run *run)
{
    struct mtp_error err;
    if (mtp_session_begin(run->measured.session, &err))
        return complain_of(&err);
    uint64_t end_ns = mtp_now_ns() + job->idle_ns;
    int stop = 0;
    while (mtp_now_ns() < end_ns && !stop) {
        signals_wait(NULL, 0, end_ns);
        stop = signals_take_stop().number;
    }
    mtp_session_end(run->measured.session);
    result_of_interval(&job->idle, &run->measured, MTP_WHOLE);
    return stop ? complain(128 + stop, "stopped while measuring idle, so nothing was run") : 0;
}

static void add_idle(const struct stat_job *job, struct result *result)
{
    bool any = false;
    for (size_t i = 0; i < job->idle.source_count; i++) {
        const struct source_result *idle = &job->idle.sources[i];
        int row = strcmp(idle->scope, "system") ? -1 : result_row(result, idle->name);
        if (row >= 0) {
            result->sources[row].idle = idle->figure;
            result->sources[row].idle.note_count = 0;
        }
        any |= row >= 0;
    }
    if (job->idle_ns && !any)
        result_warn(result, MTP_NOTE_NO_IDLE,
                    "--idle had no effect: no source sees the whole system; try -a");
}

static void follow(struct stat_job *job, struct run *run)
{
    uint64_t interval_ns = job->options.interval_ns;
    uint64_t due_ns = interval_ns ? mtp_session_start_ns(run->measured.session) + interval_ns : UINT64_MAX;
    while (run_wait(run, due_ns)) {
        due_ns = mtp_next_tick(due_ns, interval_ns, mtp_session_sample(run->measured.session));
        show_interval(job, run);
        /* Nobody is reading, as after `| head`. A command is left to finish its work. */
        if (job->output.write_errno && !run->measured.command_pid)
            break;
    }
    run_stop(run);
    /* The last, shorter interval, so that they add up to the total. */
    if (job->only_values)
        show_interval(job, run);
}

/* Adds a result if the run took place. */
static int run_once(struct stat_job *job, bool *interrupted)
{
    struct run run = {.options = &job->options};
    int status = run_open(&run);
    if (status == 0 && job->idle_ns && job->run_count == 0)
        status = measure_idle(job, &run);
    if (status == 0)
        status = run_start(&run);
    if (status == 0) {
        follow(job, &run);
        run_hooks_conclude(&run, &job->options.checks);
        result_of_run(&job->runs[job->run_count++], &run.measured);
        status = run_status(&run);
    }
    *interrupted = run.interrupted;
    run_close(&run);
    return status;
}

static int measure(struct stat_job *job)
{
    int status = 0;
    bool interrupted = false;
    size_t whole_runs = 0;
    while (whole_runs < job->repeat && status == 0 && !interrupted) {
        status = run_once(job, &interrupted);
        whole_runs += status == 0 && !interrupted;
    }
    if (job->run_count == 0)
        return status;
    /* A run that failed or was cut short would spoil the median, so it is shown only if it is the only one.
     */
    size_t count = MTP_MAX(whole_runs, 1);
    struct result shown = {0};
    result_of_runs(&shown, median_run(job->runs, count), job->runs, count);
    add_idle(job, &shown);
    if (job->repeat > 1 && whole_runs < job->repeat)
        result_warn(&shown, MTP_NOTE_REPEAT_STOPPED, "run %zu of %zu %s", whole_runs + 1, (size_t)job->repeat,
                    interrupted ? "was interrupted" : "failed");
    struct report report = {&shown,      job->runs, count, job->run_count - count, &job->options.checks,
                            job->verbose};
    if (shown.out_of_memory || job->idle.out_of_memory || job->runs[job->run_count - 1].out_of_memory)
        status = complain(EXIT_OUR_FAULT, "out of memory");
    else
        status = show(job, &report) ? EXIT_OUR_FAULT : enforce_budgets(&report, status);
    result_free(&shown);
    return status;
}

static int run_job(struct stat_job *job)
{
    int status = check_flags(job);
    if (status == 0)
        status = run_options_open_output(&job->options, OUTPUT_REPLACE, &job->output);
    if (status == 0 && job->options.app)
        status = run_in_app(&job->options, &job->output);
    else if (status == 0)
        status = (job->runs = calloc(job->repeat, sizeof *job->runs))
                     ? measure(job)
                     : complain(EXIT_OUR_FAULT, "out of memory");
    for (size_t i = 0; i < job->run_count; i++)
        result_free(&job->runs[i]);
    free(job->runs);
    result_free(&job->idle);
    struct mtp_error err;
    return output_close(&job->output, &err) ? complain_of(&err) : status;
}

int verb_stat(int argc, char **argv)
{
    struct stat_job job = {.options.model_as_fallback = true, .repeat = 1};
    struct args args = {argc, argv, stat_flags, run_flags, usage, examples, .takes_command = true};
    int id = 0;
    while (!args.status && !job.only_counters && (id = run_options_next(&job.options, &args)) > 0)
        args.status = take_flag(&job, &args, id);
    int status = args.status;
    if (job.only_counters)
        status = verb_list(2, (char *[]){"list", "--counters", NULL});
    else if (id == ARGS_DONE)
        status = run_job(&job);
    run_options_free(&job.options);
    return status;
}
