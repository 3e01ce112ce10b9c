#include "result/result.h"

#include "cli/run.h"
#include "os/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *const direction_names[MTP_DIRECTIONS] = {"read", "write", "total"};

/* Returns the array, with a copy of `item` at its end if there was memory for it. */
static void *append(struct result *result, void *items, size_t *count, const void *item, size_t size)
{
    char *grown = mtp_grow(items, *count, size);
    result->out_of_memory |= !grown;
    if (!grown)
        return items;
    memcpy(grown + (*count)++ * size, item, size);
    return grown;
}

#define APPEND(result, items, count, item) ((items) = append(result, items, &(count), item, sizeof *(items)))

static void copy_figure(struct result *result, struct figure *to, const struct mtp_figure *from)
{
    to->duration_ns = from->duration_ns;
    memcpy(to->bytes, from->bytes, sizeof to->bytes);
    memcpy(to->doubts, from->doubts, sizeof to->doubts);
    for (size_t i = 0; i < from->note_count; i++)
        APPEND(result, to->notes, to->note_count, &from->notes[i]);
}

static void copy_source(struct result *result, struct mtp_session *session, size_t row, enum mtp_span span)
{
    struct source_result *source = &result->sources[result->source_count++];
    struct mtp_figure figure;
    mtp_session_figure(session, row, span, &figure);
    source->name = figure.name;
    source->engine = figure.engine;
    source->point = figure.point;
    source->scope = figure.scope;
    mtp_copy(source->method, sizeof source->method, figure.method);
    copy_figure(result, &source->figure, &figure);
    struct mtp_part part;
    for (size_t i = 0; mtp_session_part(session, row, i, span, &part); i++)
        if (part.due_ns || part.bytes[MTP_TOTAL])
            APPEND(result, source->parts, source->part_count, &part);
    const struct mtp_source *open = mtp_session_row_source(session, row);
    for (size_t i = 0; i < open->fact_count && !strcmp(open->rows[0].name, source->name); i++)
        APPEND(result, source->facts, source->fact_count, &open->facts[i]);
}

static void copy_session(struct result *result, struct run *run, enum mtp_span span)
{
    result->command = run->options->config.request.command;
    result->exit_status = run->exit_status;
    result->time_ns = mtp_session_duration_ns(run->session, MTP_WHOLE);
    result->duration_ns = mtp_session_duration_ns(run->session, span);
    for (size_t row = 0; row < mtp_session_source_count(run->session); row++)
        copy_source(result, run->session, row, span);
    const struct mtp_request *request = &run->options->config.request;
    struct mtp_count count;
    for (size_t i = 0; mtp_session_count(run->session, i, span, &count); i++) {
        bool never_there = (request->per_core || request->per_thread) &&
                           mtp_cpuset_count(&count.counter.cpus) && !count.counter.enabled_ns &&
                           !count.counter.count && !count.counter.doubts;
        if (!never_there)
            APPEND(result, result->events, result->event_count, &count);
    }
}

void result_of_interval(struct result *result, struct run *run, enum mtp_span span)
{
    result->is_interval = true;
    copy_session(result, run, span);
    /* The model has counts only at markers and at the end. */
    for (size_t row = 0; row < result->source_count; row++)
        if (result->sources[row].figure.doubts[MTP_TOTAL] & MTP_DOUBT_MODELLED)
            mtp_add_doubt(result->sources[row].figure.doubts, MTP_ON_ALL, MTP_DOUBT_UNKNOWN);
}

static void copy_region(struct result *result, const struct mtp_region_server *server, size_t index)
{
    struct region_result region = {0};
    size_t before = result->region_count;
    APPEND(result, result->regions, result->region_count, &region);
    if (result->region_count == before)
        return;
    struct region_result *to = &result->regions[before];
    mtp_tally_summary(server->ledger.tallies[index], &to->summary);
    to->summary.name = strdup(to->summary.name);
    result->out_of_memory |= !to->summary.name;
    for (size_t row = 0; row < result->source_count; row++) {
        struct mtp_region_figure found;
        mtp_ledger_figure(&server->ledger, index, row, &found);
        if (server->turned_away)
            mtp_figure_note(&found.figure, MTP_NOTE_MARKERS_LOST, MTP_ON_ALL,
                            "a process's markers are missing");
        to->sources[row] = (struct region_source){{0}, found.median_bytes, found.p95_bytes, found.max_bytes};
        copy_figure(result, &to->sources[row].figure, &found.figure);
    }
}

static void copy_absent(struct result *result, const struct mtp_session *session)
{
    const struct mtp_absent_source *absent;
    for (size_t i = 0; session && (absent = mtp_session_absent(session, i)); i++)
        APPEND(result, result->absent, result->absent_count, absent);
}

static void add_warnings(struct result *result, const struct run *run)
{
    const struct mtp_region_server *server = &run->server;
    if (run->server_failure.code)
        result_warn(result, MTP_NOTE_REGIONS_OFF, "regions were not measured: %s",
                    run->server_failure.reason);
    if (server->turned_away || server->ledger.lost)
        result_warn(
            result, MTP_NOTE_MARKERS_LOST,
            "markers are missing: a link to the program failed, its library is newer than this memtraffic, "
            "or it had over %d regions open on a thread, %d in all or %d marked processes",
            MTP_MAX_REGION_DEPTH, MTP_MAX_OPEN_REGIONS, MTP_MAX_MARKED_PROCESSES);
    if (server->ledger.unnamed)
        result_warn(result, MTP_NOTE_TOO_MANY_REGIONS,
                    "%" PRIu64 " instances are left out, past the limit of %d region names",
                    server->ledger.unnamed, MTP_MAX_REGIONS);
    if (run->options->left_out)
        result_warn(result, MTP_NOTE_PROCESSES_LEFT_OUT,
                    "only root can count the app's isolated processes: %s", run->options->left_out);
    result->interrupted = run->interrupted && (run->command_pid || run->options->duration_ns);
    if (result->interrupted)
        result_warn(result, MTP_NOTE_INTERRUPTED, "the run was interrupted");
    if (run->timed_out && run->command_pid)
        result_warn(result, MTP_NOTE_COMMAND_STOPPED, "the command was stopped when --duration ran out");
}

void result_of_run(struct result *result, struct run *run)
{
    copy_session(result, run, MTP_WHOLE);
    copy_absent(result, run->passed_over);
    copy_absent(result, run->session);
    for (size_t i = 0; i < run->server.ledger.count; i++)
        copy_region(result, &run->server, i);
    add_warnings(result, run);
}

void result_warn(struct result *result, enum mtp_note_code code, const char *format, ...)
{
    struct mtp_figure_note warning = {.code = code};
    MTP_FORMAT(warning.text, sizeof warning.text, format);
    APPEND(result, result->warnings, result->warning_count, &warning);
}

void result_free(struct result *result)
{
    for (size_t row = 0; row < result->source_count; row++) {
        free(result->sources[row].figure.notes);
        free(result->sources[row].parts);
        free(result->sources[row].facts);
        for (size_t i = 0; i < result->region_count; i++)
            free(result->regions[i].sources[row].figure.notes);
    }
    for (size_t i = 0; i < result->region_count; i++)
        free((char *)result->regions[i].summary.name);
    free(result->regions);
    free(result->absent);
    free(result->events);
    free(result->warnings);
}

const struct region_result *result_region(const struct result *result, const char *name)
{
    for (size_t i = 0; i < result->region_count; i++)
        if (!strcmp(result->regions[i].summary.name, name))
            return &result->regions[i];
    return NULL;
}

int result_row(const struct result *result, const char *word)
{
    int of_engine = -1;
    for (int row = (int)result->source_count; row-- > 0;) {
        if (!strcmp(result->sources[row].name, word))
            return row;
        if (!strcmp(result->sources[row].engine, word))
            of_engine = row;
    }
    return of_engine;
}

const struct figure *result_figure(const struct result *result, const char *region_name, const char *source)
{
    int row = result_row(result, source);
    const struct region_result *region = region_name ? result_region(result, region_name) : NULL;
    if (row < 0 || (region_name && !region))
        return NULL;
    return region ? &region->sources[row].figure : &result->sources[row].figure;
}

struct figure part_figure(const struct mtp_part *part, uint64_t duration_ns)
{
    struct figure figure = {.duration_ns = duration_ns};
    memcpy(figure.bytes, part->bytes, sizeof figure.bytes);
    memcpy(figure.doubts, part->doubts, sizeof figure.doubts);
    return figure;
}
