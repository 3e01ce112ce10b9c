#include "cli/record_java.h"
#include "cli/record_stacks.h"
#include "cli/run_hooks.h"
#include "cli/verbs.h"
#include "os/clock.h"
#include "os/device.h"
#include "os/size.h"
#include "os/ticker.h"
#include "output/terminal.h"
#include "result/recording.h"
#include "result/writers.h"

#include <string.h>
#include <unistd.h>

#define FLUSH_EVERY_NS (500 * MTP_MILLISECOND)

enum {
    INTERVAL = FIRST_VERB_FLAG,
    STACKS,
    OBJECTS,
    SAMPLE_EVENT,
    PERIOD,
    OBJECT_SIZE,
    AGENT_ADDRESS,
    TRACED,
};

static const struct flag record_flags[] = {
    {"--interval", "-I", "MS", "time between samples, 1 ms to 10 s (default 10)", INTERVAL},
    {"--stacks", NULL, NULL, "sample call stacks, for 'report --by function'", STACKS},
    {"--objects", NULL, NULL, "that, and follow allocations, for 'report --by site'", OBJECTS},
    {"--sample-event", NULL, "EVENT", "cpu-clock, cycles, cache-misses, page-faults or rCODE", SAMPLE_EVENT},
    {"--period", NULL, "N", "events between samples; nanoseconds for cpu-clock", PERIOD},
    {"--object-size", NULL, "SIZE", "follow every block from this size (default 64 KiB)", OBJECT_SIZE},
    {"--agent-address", NULL, "ADDRESS", NULL, AGENT_ADDRESS},
    {"--traced", NULL, NULL, NULL, TRACED},
    {0},
};

static const char usage[] = "Usage: memtraffic record [OPTIONS] -o FILE [-- COMMAND...]\n\n"
                            "Records a timeline of every source, with the program's regions.\n"
                            "An earlier FILE is kept as FILE.1. 'memtraffic report FILE' shows it.";

static const char examples[] = "  memtraffic record -o run.jsonl -- ./game\n"
                               "  memtraffic record --objects -o run.jsonl -- ./matvec\n"
                               "  memtraffic record -a --interval 1 --duration 10 -o - | gzip > run.jsonl.gz";

struct record_job {
    struct run_options options;
    struct output output;
    struct run run;
    struct recording recording;
    struct attribution attribution;
};

static void follow(struct record_job *job)
{
    struct mtp_session *session = job->run.measured.session;
    uint64_t start_ns = mtp_session_start_ns(session);
    uint64_t interval_ns = job->options.interval_ns;
    uint64_t sample_ns = start_ns + interval_ns;
    uint64_t flush_ns = start_ns + FLUSH_EVERY_NS;
    uint64_t drain_ns = job->attribution.stacks ? start_ns : UINT64_MAX;
    while (run_wait(&job->run, MTP_MIN(MTP_MIN(sample_ns, flush_ns), drain_ns))) {
        uint64_t now_ns = mtp_now_ns();
        recording_warnings(&job->recording);
        if (now_ns >= sample_ns) {
            /* Before samples reach the file, a thorough one finds their doubts. */
            bool thorough = now_ns + interval_ns > flush_ns || recording_may_spill(&job->recording);
            uint64_t taken_ns = thorough ? mtp_session_sample(session) : mtp_session_sample_fast(session);
            sample_ns = mtp_next_tick(sample_ns, interval_ns, taken_ns);
            recording_sample(&job->recording, taken_ns, thorough ? SAMPLE_THOROUGH : SAMPLE_FAST);
        }
        if (now_ns >= drain_ns) {
            drain_ns = mtp_next_tick(drain_ns, ATTRIBUTION_EVERY_NS, now_ns);
            attribution_drain(&job->attribution, &job->recording, false);
        }
        if (now_ns >= flush_ns) {
            flush_ns = mtp_next_tick(flush_ns, FLUSH_EVERY_NS, now_ns);
            recording_flush(&job->recording);
        }
        /* A command is left to finish its work. */
        if (job->recording.write_errno && !job->run.measured.command_pid)
            break;
    }
    run_stop(&job->run);
    recording_sample(&job->recording, start_ns + mtp_session_duration_ns(session, MTP_WHOLE), SAMPLE_LAST);
    attribution_drain(&job->attribution, &job->recording, true);
}

static int finish(struct record_job *job)
{
    struct result result = {0};
    run_hooks_conclude(&job->run, &job->options.checks);
    result_of_run(&result, &job->run.measured);
    struct report report = {&result, &result, 1, 0, &job->options.checks};
    int status = result.out_of_memory ? complain(EXIT_OUR_FAULT, "out of memory") : 0;
    if (status == 0) {
        recording_end(&job->recording, &report);
        if (isatty(STDERR_FILENO))
            write_text(stderr, &report);
        status = enforce_budgets(&report, run_status(&job->run));
    }
    result_free(&result);
    if (job->recording.write_errno)
        return complain(EXIT_OUR_FAULT, "cannot write to %s: %s; it is readable up to its last whole line",
                        job->output.name, strerror(job->recording.write_errno));
    return status;
}

static int measure(struct record_job *job)
{
    struct mtp_error err;
    job->options.config.allow_empty |= job->options.traced;
    int status = run_open(&job->run);
    if (status == 0)
        status = attribution_open(&job->attribution, &job->run);
    if (status)
        return status;
    if (output_begin(&job->output, &err))
        return complain_of(&err);
    /* Said now, since nobody wants to learn it on opening the recording. */
    const struct mtp_absent_source *absent;
    for (size_t i = 0; (absent = mtp_session_absent(job->run.measured.session, i)); i++)
        if (mtp_absence_matters(absent) && !job->options.traced)
            print_absent(stderr, absent);
    mtp_this_device(); /* it may run getprop, which should not be measured */
    job->recording.json.out = job->output.stream;
    job->recording.measurement = &job->run.measured;
    if (!recording_prepare(&job->recording))
        return complain(EXIT_OUR_FAULT, "out of memory");
    status = run_start(&job->run);
    if (status)
        return status;
    recording_header(&job->recording, job->options.interval_ns);
    job->run.measured.regions.on_instance = recording_instance;
    job->run.measured.regions.user = &job->recording;
    attribution_begin(&job->attribution, &job->recording, &job->run);
    follow(job);
    return finish(job);
}

static int run_job(struct record_job *job)
{
    const char *path = job->options.output_path;
    if (!path && !job->options.output_fd)
        return complain(EXIT_USAGE, "record needs -o FILE, or -o - for standard output");
    int status = run_options_open_output(&job->options, OUTPUT_KEEP, &job->output);
    if (status == 0 && job->options.app) {
        status = run_in_app(&job->options, &job->output);
    } else if (status == 0) {
        job->run.options = &job->options;
        job->run.command_output_to_stderr = path && !strcmp(path, "-");
        status = attribution_prepare(&job->attribution, &job->options, &job->run);
        if (status == 0) {
            java_prepare(&job->attribution, &job->run);
            status = measure(job);
        }
        run_close(&job->run);
        attribution_close(&job->attribution);
        recording_free(&job->recording);
    }
    struct mtp_error err;
    return output_close(&job->output, &err) && !job->recording.write_errno ? complain_of(&err) : status;
}

static int take_object_size(const struct args *args, uint64_t *bytes)
{
    struct mtp_error err;
    if (mtp_parse_size(args->value, bytes, &err))
        return args_refuse(args, "%s", err.reason);
    return *bytes >= 1 && *bytes <= 1 << 30 ? 0 : args_refuse(args, "it must be from 1 B to 1 GiB");
}

static int take_sample_event(const struct args *args, struct sample_event *event)
{
    if (!strpbrk(args->value, ":@"))
        return sample_event_named(args->value, event) ? 0 : args_refuse(args, "use " SAMPLE_EVENT_NAMES);
    const char *fault = sample_event_of_droidperf(args->value, event);
    return fault ? args_refuse(args, "as a DroidPerf option string, %s", fault) : 0;
}

static int take_flag(struct record_job *job, const struct args *args, int id)
{
    struct attribution *attribution = &job->attribution;
    switch (id) {
    case STACKS:
        attribution->stacks = true;
        return 0;
    case OBJECTS:
        attribution->objects = true;
        return 0;
    case SAMPLE_EVENT:
        return take_sample_event(args, &attribution->event);
    case AGENT_ADDRESS:
        job->run.link_address = args->value;
        return 0;
    case TRACED:
        job->options.traced = true;
        return 0;
    case PERIOD:
        return args_number(args, 1, INT64_MAX, &attribution->period);
    case OBJECT_SIZE:
        return take_object_size(args, &attribution->large_bytes);
    default:
        return args_time(args, MTP_MILLISECOND, MTP_MILLISECOND, 10 * MTP_SECOND, &job->options.interval_ns);
    }
}

int verb_record(int argc, char **argv)
{
    static struct record_job job; /* large, and mostly never touched */
    job.options.interval_ns = 10 * MTP_MILLISECOND;
    struct args args = {argc, argv, record_flags, run_flags, usage, examples, .takes_command = true};
    int id = 0;
    while (!args.status && (id = run_options_next(&job.options, &args)) > 0)
        args.status = take_flag(&job, &args, id);
    int status = id == ARGS_DONE ? run_job(&job) : args.status;
    run_options_free(&job.options);
    return status;
}
