#include "cli/record_stacks.h"

#include "core/selection.h"
#include "output/terminal.h"
#include "sampling/agent_records.h"
#include "sampling/maps.h"
#include "sources/cpu/cpu.h"
#include "sources/model/model.h"

#include <string.h>

static bool uses_model(const struct run_options *options)
{
    struct mtp_selection selection;
    struct mtp_error err;
    return mtp_selection_parse(options->config.sources, &selection, &err) == 0 && selection.runs_command;
}

static int prepare_model(const struct attribution *attribution, struct run_options *options)
{
    if (attribution->objects)
        return complain(EXIT_USAGE,
                        "the cache model knows functions but not objects: use --stacks, or leave out "
                        "--source model");
    if (attribution->event.name[0] || attribution->period)
        return complain(EXIT_USAGE,
                        "the cache model takes no samples, so it has no --sample-event or --period");
    options->config.request.model_functions = true;
    return 0;
}

bool attribution_measures_command(const struct mtp_request *request)
{
    return request->target == MTP_TARGET_COMMAND ||
           (request->target == MTP_TARGET_SYSTEM && request->command);
}

int attribution_prepare(struct attribution *attribution, struct run_options *options, struct run *run)
{
    attribution->stacks |= attribution->objects;
    if (attribution->large_bytes && !attribution->objects)
        return complain(EXIT_USAGE, "--object-size needs --objects");
    if (!attribution->stacks && (attribution->event.name[0] || attribution->period))
        return complain(EXIT_USAGE, "--sample-event and --period need --stacks or --objects");
    if (!attribution->stacks)
        return 0;
    if (uses_model(options))
        return prepare_model(attribution, options);
    options->config.request.reserved_counters = sample_event_takes_counter(&attribution->event);
    /* Sources that were asked for by name must still work. */
    options->config.allow_empty = !options->config.sources;
    if (!attribution->objects)
        return 0;
    struct mtp_error err;
    if (!run_listen(run))
        return complain_of(&run->server_failure);
    if (!attribution_measures_command(&options->config.request))
        return 0;
    if (preload_prepare(&attribution->preload, options->config.request.command[0], run->server.address,
                        attribution->large_bytes, &err))
        complain(0, "samples will be placed by mapping, not by allocation: %s (%s)", err.reason, err.fix);
    run->env = attribution->preload.env;
    return 0;
}

/* Any raw event opens, whether it counts or not. The cpu source has tried them. */
static bool cpu_counters_failed(const struct mtp_session *session)
{
    const struct mtp_absent_source *absent;
    for (size_t i = 0; (absent = mtp_session_absent(session, i)); i++)
        if (!strcmp(absent->name, "cpu"))
            return true;
    return false;
}

static const struct mtp_event_plans *counted_plans(const struct mtp_session *session)
{
    const struct mtp_source *source;
    for (size_t i = 0; (source = mtp_session_source(session, i)); i++)
        if (mtp_cpu_source_plans(source))
            return mtp_cpu_source_plans(source);
    return NULL;
}

int attribution_open(struct attribution *attribution, const struct run *run)
{
    struct mtp_request request = run->options->config.request;
    if (!attribution->stacks || request.model_functions)
        return 0;
    if (request.target == MTP_TARGET_COMMAND) {
        request.ids = &run->measured.command_pid;
        request.id_count = 1;
    }
    struct sampler_plan plan = {&request, NULL, attribution->period, attribution->objects,
                                counted_plans(run->measured.session)};
    struct mtp_error err;
    bool named = attribution->event.name[0];
    if (!named && !cpu_counters_failed(run->measured.session) &&
        sampler_open(&attribution->sampler, &plan, &err) == 0)
        return 0;
    if (!named)
        sample_event_named("cpu-clock", &attribution->event);
    plan.event = &attribution->event;
    if (sampler_open(&attribution->sampler, &plan, &err))
        return complain_of(&err);
    if (!named)
        complain(
            0, "no counter of traffic can be sampled here, so sampling on a clock: reports will show memory "
               "time, not bytes");
    return 0;
}

void attribution_begin(struct attribution *attribution, struct recording *recording, struct run *run)
{
    const struct mtp_request *request = recording->measurement->request;
    if (attribution->stacks) {
        run->server.readers.take_record = agent_record_write;
        run->server.readers.record_user = &recording->json;
    }
    if (!attribution->sampler.fd_count)
        return;
    sampler_describe(&attribution->sampler, &recording->json);
    if (request->target == MTP_TARGET_SYSTEM)
        mappings_write_existing(&recording->json, attribution->sampler.layout.code, -1, attribution->objects);
    for (size_t i = 0; i < request->id_count; i++)
        mappings_write_existing(&recording->json, attribution->sampler.layout.code, request->ids[i],
                                attribution->objects);
}

static void write_model_functions(struct recording *recording)
{
    const struct mtp_source *source = mtp_session_source(recording->measurement->session, 0);
    const struct mtp_model_function *function;
    struct json *json = &recording->json;
    for (size_t i = 0; source && (function = mtp_model_function(source, i)); i++) {
        recording_line(recording, "function");
        json_string(json, "name", function->name);
        json_string(json, "callers", function->callers);
        json_string(json, "file", function->file);
        json_string(json, "module", function->object);
        json_uint(json, "read_bytes", function->read_bytes);
        json_uint(json, "write_bytes", function->write_bytes);
        json_uint(json, "at", function->at);
        recording_end_line(recording);
    }
}

void attribution_drain(struct attribution *attribution, struct recording *recording, bool last)
{
    sampler_drain(&attribution->sampler, &recording->json, last);
    if (last)
        write_model_functions(recording);
    recording_flush(recording);
}

void attribution_close(struct attribution *attribution)
{
    sampler_close(&attribution->sampler);
    preload_free(&attribution->preload);
}
