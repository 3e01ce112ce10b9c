#include "os/device.h"
#include "output/terminal.h"
#include "result/ceiling_share.h"
#include "result/spread.h"
#include "result/unattributed.h"
#include "result/writers.h"

#include <math.h>

static void put_doubt_list(struct json *json, const char *key, unsigned doubts)
{
    json_array(json, key);
    for (size_t bit = 0; bit < MTP_COUNT(doubt_names); bit++)
        if (doubts >> bit & 1)
            json_string(json, NULL, doubt_names[bit]);
    json_end_array(json);
}

static void put_doubts(struct json *json, const uint8_t doubts[MTP_DIRECTIONS])
{
    json_object(json, "doubts");
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        put_doubt_list(json, direction_names[direction], doubts[direction]);
    json_end_object(json);
}

void json_quality(struct json *json, const uint8_t doubts[MTP_DIRECTIONS])
{
    json_object(json, "quality");
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        json_string(json, direction_names[direction], mtp_quality_name(mtp_quality_of(doubts[direction])));
    json_end_object(json);
    put_doubts(json, doubts);
}

void json_notes(struct json *json, const struct mtp_figure_note *notes, size_t count)
{
    json_array(json, "notes");
    for (const struct mtp_figure_note *note = notes; note < notes + count; note++) {
        json_object(json, NULL);
        json_string(json, "code", mtp_note_name(note->code));
        json_string(json, "text", note->text);
        put_doubts(json, note->doubts);
        if (mtp_note_instance_doubts(note->code))
            put_doubt_list(json, "instance_doubts", mtp_note_instance_doubts(note->code));
        if (note->reach == MTP_REACH_PASSING)
            json_bool(json, "passing", true);
        json_end_object(json);
    }
    json_end_array(json);
}

void json_warning_fields(struct json *json, const struct mtp_figure_note *warning)
{
    json_string(json, "code", mtp_note_name(warning->code));
    json_string(json, "text", warning->text);
    put_doubt_list(json, "doubts", warning->doubts[MTP_TOTAL]);
}

void json_name(struct json *json, const char *key, const char *name)
{
    char spelled[SPELLED_NAME_SIZE];
    json_string(json, key, name ? spell_name(spelled, name) : NULL);
}

void json_event_fields(struct json *json, const struct mtp_count *event)
{
    const struct mtp_counter *counter = &event->counter;
    json_string(json, "name", counter->name);
    json_string(json, "source", event->source);
    json_cpus(json, "cpus", &counter->cpus);
    json_maybe(json, "tid", (uint64_t)counter->tid, counter->tid > 0);
    json_string(json, "unit", counter->unit);
}

void json_event_value(struct json *json, const char *key, const struct mtp_count *event)
{
    if (mtp_is_known(event->counter.doubts))
        json_double(json, key, event->value);
    else
        json_null(json, key);
}

void json_absent(struct json *json, const struct mtp_absent_source *absent)
{
    json_object(json, NULL);
    json_string(json, "name", absent->name);
    json_string(json, "reason", absent->why.reason);
    json_bool(json, "matters", mtp_absence_matters(absent));
    json_string(json, "fix", absent->why.fix[0] ? absent->why.fix : NULL);
    json_end_object(json);
}

void json_device(struct json *json)
{
    const struct mtp_device *device = mtp_this_device();
    json_object(json, "device");
    json_string(json, "model", device->model[0] ? device->model : NULL);
    json_string(json, "kernel", device->kernel);
    json_string(json, "machine", device->machine);
    json_end_object(json);
}

void json_ceiling(struct json *json, const struct mtp_ceiling *ceiling)
{
    char origin[320];
    if (ceiling->bytes_per_s == 0)
        return;
    snprintf(origin, sizeof origin, "calibrate, reading on CPUs %s", mtp_cpuset_list(&ceiling->cpus).text);
    json_object(json, "ceiling");
    json_uint(json, "bytes_per_s", ceiling->bytes_per_s);
    json_uint(json, "one_core_bytes_per_s", ceiling->one_core_bytes_per_s);
    json_string(json, "origin", origin);
    json_bool(json, "disturbed", ceiling->disturbed);
    json_end_object(json);
}

static void put_share(struct json *json, const struct result *result, const struct ceiling_share *found)
{
    if (result->ceiling.bytes_per_s == 0)
        return;
    json_double(json, "ceiling_share", found->share);
    json_string(json, "ceiling_verdict", ceiling_verdict_name(found->verdict));
}

static void put_bytes(struct json *json, const uint64_t bytes[MTP_DIRECTIONS],
                      const uint8_t doubts[MTP_DIRECTIONS])
{
    static const char *const keys[] = {"read_bytes", "write_bytes", "total_bytes"};
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        json_maybe(json, keys[direction], bytes[direction], mtp_is_known(doubts[direction]));
    json_quality(json, doubts);
}

static void put_repeat(struct json *json, const struct report *report, const char *region, const char *source)
{
    if (report->run_count < 2)
        return;
    json_object(json, "repeat");
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        struct spread spread;
        spread_of(report, region, source, direction, &spread);
        if (!spread.known) {
            json_null(json, direction_names[direction]);
            continue;
        }
        json_object(json, direction_names[direction]);
        json_uint(json, "median", spread.median);
        json_uint(json, "min", spread.min);
        json_uint(json, "max", spread.max);
        json_array(json, "values");
        for (size_t i = 0; i < report->run_count; i++)
            json_uint(json, NULL, spread.values[i]);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_parts(struct json *json, const struct source_result *source)
{
    json_array(json, "parts");
    for (const struct mtp_part *part = source->parts; part < source->parts + source->part_count; part++) {
        json_object(json, NULL);
        json_maybe(json, "cpu", (uint64_t)part->cpu, part->cpu >= 0);
        json_maybe(json, "tid", (uint64_t)part->tid, part->tid > 0);
        json_string(json, "label", part->label);
        put_bytes(json, part->bytes, part->doubts);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_source(struct json *json, const struct report *report, const struct source_result *source)
{
    json_object(json, NULL);
    json_string(json, "name", source->name);
    json_string(json, "engine", source->engine);
    json_string(json, "point", source->point);
    json_string(json, "scope", source->scope);
    if (source->mode)
        json_string(json, "mode", source->mode);
    put_bytes(json, source->figure.bytes, source->figure.doubts);
    json_string(json, "method", source->method);
    json_notes(json, source->figure.notes, source->figure.note_count);
    if (source->part_count)
        put_parts(json, source);
    if (source->idle.duration_ns) {
        json_object(json, "idle");
        json_uint(json, "duration_ns", source->idle.duration_ns);
        put_bytes(json, source->idle.bytes, source->idle.doubts);
        json_end_object(json);
    }
    if (report->verbose) {
        json_object(json, "facts");
        for (size_t i = 0; i < source->fact_count; i++)
            json_string(json, source->facts[i].key, source->facts[i].value);
        json_end_object(json);
    }
    put_repeat(json, report, NULL, source->name);
    json_end_object(json);
}

static void put_events(struct json *json, const struct mtp_count *events, size_t count)
{
    if (count == 0)
        return;
    json_array(json, "events");
    for (const struct mtp_count *event = events; event < events + count; event++) {
        const struct mtp_counter *counter = &event->counter;
        json_object(json, NULL);
        json_event_fields(json, event);
        json_maybe(json, "count", counter->count,
                   mtp_is_known(counter->doubts) && counter->kind != MTP_COUNTER_DERIVED);
        json_uint(json, "time_enabled_ns", counter->enabled_ns);
        json_uint(json, "time_running_ns", counter->running_ns);
        json_event_value(json, "value", event);
        json_string(json, "quality", mtp_quality_name(mtp_quality_of(counter->doubts)));
        put_doubt_list(json, "doubts", counter->doubts);
        json_string(json, "note", counter->note);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_per_instance(struct json *json, const struct region_source *source)
{
    json_object(json, "per_instance");
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        if (!mtp_is_known(source->figure.doubts[direction])) {
            json_null(json, direction_names[direction]);
            continue;
        }
        json_object(json, direction_names[direction]);
        for (int statistic = 0; statistic < MTP_STATISTICS; statistic++)
            json_uint(json, statistic_names[statistic], source->per_instance.of[direction][statistic].value);
        json_end_object(json);
    }
    json_end_object(json);
    json_double(json, "percentile_error", mtp_percentile_error(&source->per_instance));
}

static void put_region_source(struct json *json, const struct report *report,
                              const struct region_result *region, size_t row)
{
    const struct region_source *source = &region->sources[row];
    const struct mtp_estimate *totals = source->per_instance.of[MTP_TOTAL];
    bool known = mtp_is_known(source->figure.doubts[MTP_TOTAL]);
    json_object(json, NULL);
    json_string(json, "name", report->result->sources[row].name);
    put_per_instance(json, source);
    put_bytes(json, source->figure.bytes, source->figure.doubts);
    json_maybe(json, "median_bytes", totals[MTP_MEDIAN].value, known);
    json_maybe(json, "p95_bytes", totals[MTP_P95].value, known);
    json_maybe(json, "max_bytes", totals[MTP_MAXIMUM].value, known);
    struct ceiling_share share = measured_share(report->result, region, row);
    put_share(json, report->result, &share);
    json_notes(json, source->figure.notes, source->figure.note_count);
    put_repeat(json, report, region->summary.name, report->result->sources[row].name);
    json_end_object(json);
}

static void put_region(struct json *json, const struct report *report, const struct region_result *region)
{
    static const char *const time_keys[MTP_STATISTICS] = {"mean_ns", "median_ns", "p95_ns", "max_ns"};
    const struct mtp_region_summary *summary = &region->summary;
    json_object(json, NULL);
    json_name(json, "name", summary->name);
    json_uint(json, "count", summary->count);
    json_uint(json, "unfinished", summary->unfinished);
    json_uint(json, "skipped", summary->skipped);
    json_uint(json, "duration_ns", summary->duration_ns);
    json_maybe(json, "median_ns", summary->time_ns[MTP_MEDIAN].value, summary->count);
    json_maybe(json, "read_cost_ns", summary->read_cost_ns, summary->count);
    json_object(json, "time");
    for (int statistic = 0; statistic < MTP_STATISTICS; statistic++)
        json_maybe(json, time_keys[statistic], summary->time_ns[statistic].value, summary->count);
    json_end_object(json);
    json_array(json, "sources");
    for (size_t row = 0; row < report->result->source_count; row++)
        put_region_source(json, report, region, row);
    json_end_array(json);
    put_events(json, region->events, region->event_count);
    json_end_object(json);
}

/* `row` is past the last if no source was measured. */
static void put_expectation(struct json *json, const struct result *result,
                            const struct expectation *expectation, size_t row)
{
    static const char *const keys[] = {"read_ratio", "write_ratio", "total_ratio"};
    struct ceiling_share implied = implied_share(result, expectation);
    bool measured = row < result->source_count;
    bool has_rate = implied.bytes_per_s < (double)UINT64_MAX;
    json_object(json, NULL);
    json_name(json, "region", expectation->region[0] ? expectation->region : NULL);
    json_string(json, "source", measured ? result->sources[row].name : NULL);
    json_uint(json, "expected_bytes", expectation->bytes);
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        json_double(json, keys[direction],
                    measured ? expectation_ratio(expectation, result, row, direction) : NAN);
    json_maybe(json, "implied_bytes_per_s", has_rate ? (uint64_t)implied.bytes_per_s : 0, has_rate);
    put_share(json, result, &implied);
    json_end_object(json);
}

static void put_expectations(struct json *json, const struct report *report)
{
    json_array(json, "expectations");
    for (size_t i = 0; i < report->checks->expectation_count; i++)
        for (size_t row = 0; row < MTP_MAX(report->result->source_count, 1); row++)
            put_expectation(json, report->result, &report->checks->expectations[i], row);
    json_end_array(json);
}

static void put_budgets(struct json *json, const struct report *report)
{
    json_array(json, "budgets");
    for (size_t i = 0; i < report->checks->budget_count; i++) {
        const struct budget *budget = &report->checks->budgets[i];
        struct verdict verdict;
        judge_budget(budget, report, &verdict);
        json_object(json, NULL);
        json_string(json, "spec", budget->spec);
        json_uint(json, "limit_bytes", budget->limit_bytes);
        json_maybe(json, "measured_bytes", verdict.measured_bytes, verdict.has_figure);
        json_bool(json, "passed", verdict.passed);
        json_string(json, "verdict", verdict.text);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_warnings(struct json *json, const struct result *result)
{
    json_array(json, "warnings");
    for (size_t i = 0; i < result->warning_count; i++) {
        json_object(json, NULL);
        json_warning_fields(json, &result->warnings[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_each_run(struct json *json, const struct report *report)
{
    json_array(json, "each_run");
    for (const struct result *run = report->runs;
         run < report->runs + report->run_count + report->stopped_count; run++)
        write_json(json, NULL, &(struct report){.result = run, .runs = run, .run_count = 1});
    json_end_array(json);
}

static void put_extras(struct json *json, const struct report *report)
{
    const struct result *result = report->result;
    struct unattributed rest;
    if (find_unattributed(result, &rest)) {
        json_object(json, "unattributed");
        put_bytes(json, rest.figure.bytes, rest.figure.doubts);
        json_string(json, "method", rest.method);
        json_end_object(json);
    }
    put_events(json, result->events, result->event_count);
    if (report->checks && report->checks->expectation_count)
        put_expectations(json, report);
    if (report->checks && report->checks->budget_count)
        put_budgets(json, report);
    if (result->warning_count)
        put_warnings(json, result);
    if (report->run_count + report->stopped_count > 1)
        put_each_run(json, report);
}

void write_json(struct json *json, const char *key, const struct report *report)
{
    const struct result *result = report->result;
    json_object(json, key);
    json_string(json, "format", "memtraffic.result");
    json_uint(json, "version", 1);
    if (result->is_interval) {
        json_bool(json, "interval", true);
        json_uint(json, "time_ns", result->time_ns);
    }
    json_strings(json, "command", result->command);
    json_maybe(json, "exit_status", (uint64_t)result->exit_status, result->exit_status >= 0);
    json_uint(json, "duration_ns", result->duration_ns);
    if (report->run_count > 1)
        json_uint(json, "runs", report->run_count);
    json_device(json);
    json_ceiling(json, &result->ceiling);
    json_array(json, "sources");
    for (size_t row = 0; row < result->source_count; row++)
        put_source(json, report, &result->sources[row]);
    json_end_array(json);
    json_array(json, "unavailable");
    for (size_t i = 0; i < result->absent_count; i++)
        json_absent(json, &result->absent[i]);
    json_end_array(json);
    json_array(json, "regions");
    for (size_t i = 0; i < result->region_count; i++)
        put_region(json, report, &result->regions[i]);
    json_end_array(json);
    put_extras(json, report);
    json_end_object(json);
}
