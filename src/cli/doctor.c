#include "cli/args.h"
#include "cli/doctor_summary.h"
#include "cli/dump.h"
#include "cli/verbs.h"
#include "cpu/access.h"
#include "cpu/calibration.h"
#include "os/device.h"
#include "output/json.h"
#include "output/output.h"
#include "output/table.h"
#include "output/terminal.h"
#include "result/writers.h"

#include <stdlib.h>
#include <string.h>

enum {
    JSON = 1,
    VERBOSE,
    DUMP,
};

static const struct flag flags[] = {
    {"--json", NULL, NULL, "print JSON", JSON},
    {"--verbose", NULL, NULL, "also list the hardware that this device lacks", VERBOSE},
    {"--dump", NULL, "FILE", "also write what a bug report needs, with no serial numbers", DUMP},
    {NULL},
};

static const char *events_name(enum mtp_core_events events)
{
    static const char *const names[] = {
        [MTP_EVENTS_SPLIT] = "bus reads, bus writes",
        [MTP_EVENTS_COMBINED] = "bus, both ways together",
        [MTP_EVENTS_L2] = "L2 refills, L2 write-backs",
        [MTP_EVENTS_X86] = "lines read",
        [MTP_EVENTS_NONE] = "none known",
    };
    return names[events];
}

/* Text */

static void print_clusters(const struct doctor_probe *probe)
{
    struct table table = {.alignment = "lllrlr"};
    struct mtp_cpuset offline = {0};
    table_cells(&table, "cpus|core|events|bytes a count|from|free counters");
    for (size_t i = 0; i < probe->topology.cluster_count; i++) {
        const struct mtp_cluster *cluster = &probe->topology.clusters[i];
        const struct mtp_event_plan *plan = &probe->plans.of[i];
        table_cell(&table, "%s", mtp_cpuset_list(&cluster->cpus).text);
        table_cell(&table, "%s", cluster->name);
        table_cell(&table, "%s", events_name(plan->events));
        table_cell(&table, "%s", plan->width > 0 ? mtp_width_label(plan->width).text : "n/a");
        table_cell(&table, "%s",
                   plan->width_source == MTP_WIDTH_UNKNOWN ? "" : mtp_width_source_name(plan->width_source));
        if (probe->free_counters[i] >= 0)
            table_cell(&table, "%d", probe->free_counters[i]);
        else
            table_cell(&table, "n/a");
        MTP_EACH_CPU (cpu, &cluster->assumed)
            mtp_cpuset_add(&offline, cpu);
    }
    puts("\nClusters");
    table_print(&table, stdout);
    if (mtp_cpuset_count(&offline))
        printf("  offline: %s\n", mtp_cpuset_list(&offline).text);
    if (probe->plans.calibration_fault.code)
        print_safely(stdout, "  warning: %s\n", probe->plans.calibration_fault.reason);
}

static void print_detail(const char *key, const char *text)
{
    if (text[0])
        print_safely(stdout, "  %-10s %s: %s\n", "", key, text);
}

static void print_working(const struct doctor_probe *probe, const struct probed_source *source)
{
    for (const struct mtp_row *row = source->rows; row < source->rows + source->row_count; row++) {
        print_safely(stdout, "  %-10s works%s: %s scope, at %s\n", row->name,
                     is_only_when_named(source) ? " when named with --source" : "", row->scope, row->point);
        print_detail("method", row->method);
        for (size_t i = 0; i < row->note_count; i++)
            if (row->notes[i].standing)
                print_detail("note", row->notes[i].text);
    }
    for (size_t i = 0; i < source->fact_count; i++)
        print_detail(source->facts[i].key, source->facts[i].value);
    if (probe->system_wide.code && !strcmp(source->ops->name, "cpu")) {
        print_safely(stdout, "  %-10s blocked: %s\n", "cpu -a", probe->system_wide.reason);
        print_detail("fix", probe->system_wide.fix);
    }
}

static void print_text(const struct doctor_probe *probe, bool verbose)
{
    size_t hidden = 0;
    const struct mtp_device *device = mtp_this_device();
    print_safely(stdout, "memtraffic " MTP_VERSION " on %s%sLinux %s, %s\n", device->model,
                 device->model[0] ? ", " : "", device->kernel, device->machine);
    doctor_print_summary(probe);
    print_clusters(probe);
    puts("\nSources");
    for (const struct probed_source *source = probe->sources; source < probe->sources + probe->source_count;
         source++) {
        if (source->why.code == 0) {
            print_working(probe, source);
            continue;
        }
        if (is_absent(source) && !verbose) {
            hidden++;
            continue;
        }
        print_safely(stdout, "  %-10s %s: %s\n", source->ops->name,
                     source->why.code == MTP_E_UNAVAILABLE ? "absent"
                     : source->why.code == MTP_E_DENIED    ? "blocked"
                                                           : "fails",
                     source->why.reason);
        print_detail("fix", source->why.fix);
    }
    if (hidden)
        printf("  %zu more found no hardware of theirs; --verbose lists them.\n", hidden);
}

/* JSON */

static void write_cluster(struct json *json, const struct doctor_probe *probe, size_t index)
{
    const struct mtp_cluster *cluster = &probe->topology.clusters[index];
    const struct mtp_event_plan *plan = &probe->plans.of[index];
    json_object(json, NULL);
    json_cpus(json, "cpus", &cluster->cpus);
    json_string(json, "core", cluster->name);
    if (plan->width == (double)(uint64_t)plan->width)
        json_maybe(json, "bytes_per_count", (uint64_t)plan->width, plan->width > 0);
    else
        json_double(json, "bytes_per_count", plan->width);
    json_string(json, "bytes_per_count_from",
                plan->width > 0 ? mtp_width_source_name(plan->width_source) : NULL);
    json_string(json, "id", cluster->id);
    json_bool(json, "uncertain", cluster->uncertain);
    json_cpus(json, "offline_cpus", &cluster->assumed);
    json_string(json, "events", events_name(plan->events));
    json_string(json, "events_origin", cluster->core->events_origin);
    json_string(json, "width_origin",
                plan->width_source == MTP_WIDTH_TABLE ? cluster->core->width_origin : NULL);
    json_maybe(json, "free_counters", (uint64_t)probe->free_counters[index],
               probe->free_counters[index] >= 0);
    json_end_object(json);
}

static void write_row(struct json *json, const struct probed_source *source, const struct mtp_row *row)
{
    json_object(json, NULL);
    json_string(json, "name", row->name);
    json_string(json, "engine", row->engine);
    json_string(json, "point", row->point);
    json_string(json, "scope", row->scope);
    json_string(json, "method", row->method);
    json_bool(json, "only_when_named", is_only_when_named(source));
    json_array(json, "notes");
    for (const struct mtp_row_note *note = row->notes; note < row->notes + row->note_count; note++) {
        if (!note->standing)
            continue;
        json_object(json, NULL);
        json_string(json, "code", mtp_note_name(note->code));
        json_string(json, "text", note->text);
        json_end_object(json);
    }
    json_end_array(json);
    json_object(json, "facts");
    for (size_t i = 0; i < source->fact_count; i++)
        json_string(json, source->facts[i].key, source->facts[i].value);
    json_end_object(json);
    json_end_object(json);
}

static void print_json(const struct doctor_probe *probe)
{
    struct json json = {stdout, .indent = true};
    const struct probed_source *end = probe->sources + probe->source_count;
    json_object(&json, NULL);
    json_string(&json, "format", "memtraffic.doctor");
    json_uint(&json, "version", 1);
    json_device(&json);
    json_ceiling(&json, &probe->ceiling);
    json_array(&json, "clusters");
    for (size_t i = 0; i < probe->topology.cluster_count; i++)
        write_cluster(&json, probe, i);
    json_end_array(&json);
    json_array(&json, "sources");
    for (const struct probed_source *source = probe->sources; source < end; source++)
        for (size_t i = 0; source->why.code == 0 && i < source->row_count; i++)
            write_row(&json, source, &source->rows[i]);
    json_end_array(&json);
    json_array(&json, "unavailable");
    for (const struct probed_source *source = probe->sources; source < end; source++)
        if (source->why.code)
            json_absent(&json,
                        &(struct mtp_absent_source){source->ops->name, source->ops, .why = source->why});
    json_end_array(&json);
    if (probe->plans.kernel_refused) {
        json_object(&json, "kernel_mode_blocked");
        json_string(&json, "reason", mtp_explain_kernel_refusal()->reason);
        json_string(&json, "fix", mtp_explain_kernel_refusal()->fix);
        json_end_object(&json);
    }
    if (probe->system_wide.code) {
        json_object(&json, "system_wide_blocked");
        json_string(&json, "reason", probe->system_wide.reason);
        json_string(&json, "fix", probe->system_wide.fix);
        json_end_object(&json);
    }
    json_end_object(&json);
}

static int write_dump(struct output *output)
{
    struct mtp_error err;
    int rc = output_begin(output, &err);
    if (rc == 0 && doctor_dump(output->stream))
        rc = mtp_fail(&err, MTP_E_IO, "the dump in %s is incomplete", output->name);
    struct mtp_error closing;
    if (output_close(output, &closing))
        return complain_of(&closing);
    return rc ? complain_of(&err) : 0;
}

int verb_doctor(int argc, char **argv)
{
    struct args args = {argc, argv, flags,
                        .usage = "Usage: memtraffic doctor [--verbose] [--json] [--dump FILE]\n\n"
                                 "Shows what can be measured on this device, and how to unblock the rest.",
                        .examples = "  memtraffic doctor\n  memtraffic doctor --dump device.json"};
    static struct doctor_probe probe;
    struct output dump;
    struct mtp_error err;
    const char *dump_path = NULL;
    bool json = false;
    bool verbose = false;
    for (int id; (id = args_next(&args)) != ARGS_DONE;) {
        if (id == ARGS_EXIT)
            return args.status;
        json |= id == JSON;
        verbose |= id == VERBOSE;
        dump_path = id == DUMP ? args.value : dump_path;
    }
    if (dump_path && output_open(&dump, dump_path, OUTPUT_REPLACE, &err))
        return complain_of(&err);
    /* Two documents on one stream would be neither. */
    if (!dump_path || strcmp(dump_path, "-") != 0) {
        if (!doctor_probe_run(&probe))
            return complain(EXIT_OUR_FAULT, "out of memory");
        if (json)
            print_json(&probe);
        else
            print_text(&probe, verbose);
        free(probe.sources);
    }
    return dump_path ? write_dump(&dump) : 0;
}
