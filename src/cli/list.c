#include "cli/args.h"
#include "cli/verbs.h"
#include "core/selection.h"
#include "cpu/probe.h"
#include "os/text.h"
#include "output/json.h"
#include "output/table.h"
#include "output/terminal.h"
#include "result/writers.h"

#include <string.h>

enum {
    JSON = 1,
    COUNTERS,
};

static const struct flag flags[] = {
    {"--json", NULL, NULL, "print JSON", JSON},
    {"--counters", NULL, NULL, "show only how many counters are free on each cluster", COUNTERS},
    {NULL},
};

struct listing {
    struct json *json; /* NULL for text */
    const char *source;
    char section[320];
    struct table table;
};

static void end_section(struct listing *listing)
{
    if (listing->section[0])
        table_print(&listing->table, stdout);
    listing->table = (struct table){.alignment = "ll"};
    listing->section[0] = '\0';
}

static void show_event(const struct mtp_listed_event *event, void *user)
{
    struct listing *listing = user;
    if (listing->json) {
        json_object(listing->json, NULL);
        json_string(listing->json, "source", listing->source);
        json_string(listing->json, "section", event->section);
        json_string(listing->json, "name", event->name);
        json_string(listing->json, "detail", event->detail);
        json_end_object(listing->json);
        return;
    }
    if (strncmp(listing->section, event->section, sizeof listing->section - 1) != 0) {
        end_section(listing);
        mtp_copy(listing->section, sizeof listing->section, event->section);
        putchar('\n');
        print_safely(stdout, "%s\n", event->section);
    }
    table_cell(&listing->table, "%s", event->name);
    table_cell(&listing->table, "%s", event->detail ? event->detail : "");
}

static void print_problem(const char *name, const struct mtp_error *why)
{
    print_safely(stdout, "  %s: %s\n", name, why->reason);
    if (why->fix[0])
        print_safely(stdout, "  fix: %s\n", why->fix);
}

static void show_counters_as_json(struct json *json, const struct mtp_topology *topology, const int *free)
{
    json_array(json, "clusters");
    for (size_t i = 0; i < topology->cluster_count; i++) {
        json_object(json, NULL);
        json_cpus(json, "cpus", &topology->clusters[i].cpus);
        json_string(json, "core", topology->clusters[i].name);
        json_maybe(json, "free_counters", (uint64_t)free[i], free[i] >= 0);
        json_end_object(json);
    }
    json_end_array(json);
}

static void show_counters_as_text(const struct mtp_topology *topology, const int *free)
{
    struct table table = {.alignment = "llr"};
    table_cells(&table, "cpus|core|free counters");
    for (size_t i = 0; i < topology->cluster_count; i++) {
        table_cell(&table, "%s", mtp_cpuset_list(&topology->clusters[i].cpus).text);
        table_cell(&table, "%s", topology->clusters[i].name);
        if (free[i] >= 0)
            table_cell(&table, "%d", free[i]);
        else
            table_cell(&table, "n/a");
    }
    puts("Counters that nobody else holds, besides the cycle counter");
    table_print(&table, stdout);
}

static int show_counters(struct json *json, struct mtp_error *err)
{
    struct mtp_topology topology;
    int free[MTP_MAX_CLUSTERS];
    int rc = mtp_topology_read(&topology, err);
    if (rc)
        topology.cluster_count = 0;
    else
        rc = mtp_count_free_counters(&topology, free, err);
    if (json)
        show_counters_as_json(json, &topology, free);
    else
        show_counters_as_text(&topology, free);
    if (rc && !json)
        print_problem("cpu", err);
    return rc;
}

/* Hardware that is not there is not worth a line. */
static void show_events(struct json *json, struct mtp_error *problems)
{
    struct listing listing = {json, .table.alignment = "ll"};
    for (size_t i = 0; mtp_sources[i]; i++) {
        listing.source = mtp_sources[i]->name;
        int rc = mtp_sources[i]->list ? mtp_sources[i]->list(show_event, &listing, &problems[i]) : 0;
        problems[i].code = rc == MTP_E_UNAVAILABLE ? 0 : rc;
        end_section(&listing);
        if (problems[i].code && !json) {
            putchar('\n');
            print_problem(listing.source, &problems[i]);
        }
    }
}

static int list_as_json(bool counters_only)
{
    struct json json = {stdout, .indent = true};
    struct mtp_error problems[mtp_source_count()];
    memset(problems, 0, sizeof problems);
    struct mtp_error why;
    json_object(&json, NULL);
    json_string(&json, "format", "memtraffic.list");
    json_uint(&json, "version", 1);
    int rc = show_counters(&json, &why);
    json_array(&json, "events");
    if (!counters_only)
        show_events(&json, problems);
    json_end_array(&json);
    json_array(&json, "unavailable");
    if (rc)
        json_absent(&json, &(struct mtp_absent_source){"cpu", .named = true, .why = why});
    for (size_t i = 0; mtp_sources[i]; i++)
        if (problems[i].code)
            json_absent(
                &json, &(struct mtp_absent_source){mtp_sources[i]->name, mtp_sources[i], .why = problems[i]});
    json_end_array(&json);
    json_end_object(&json);
    return rc;
}

static int list_as_text(bool counters_only)
{
    struct mtp_error problems[mtp_source_count()];
    struct mtp_error why;
    int rc = show_counters(NULL, &why);
    if (!counters_only)
        show_events(NULL, problems);
    return rc;
}

int verb_list(int argc, char **argv)
{
    struct args args = {
        argc, argv, flags,
        .usage = "Usage: memtraffic list [--json] [--counters]\n\n"
                 "Lists the events that 'stat -e' takes on this device, and the counters that are free.",
        .examples = "  memtraffic list | grep -i bus"};
    bool json = false;
    bool counters_only = false;
    for (int id; (id = args_next(&args)) != ARGS_DONE;) {
        if (id == ARGS_EXIT)
            return args.status;
        *(id == JSON ? &json : &counters_only) = true;
    }
    int rc = json ? list_as_json(counters_only) : list_as_text(counters_only);
    return rc && counters_only ? EXIT_OUR_FAULT : 0;
}
