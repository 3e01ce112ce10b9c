#include "result/result.h"

#include "link/server.h"
#include "os/text.h"
#include "output/terminal.h"

#include <stdlib.h>
#include <string.h>

const char *const direction_names[MTP_DIRECTIONS] = {"read", "write", "total"};
const char *const statistic_names[MTP_STATISTICS] = {"mean", "median", "p95", "max"};
const char *const doubt_names[5] = {"high", "low", "estimated", "modelled", "unknown"};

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

static void *allocate(struct result *result, size_t count, size_t size)
{
    void *items = calloc(count + 1, size);
    result->out_of_memory |= !items;
    return items;
}

bool has_note(const struct mtp_figure_note *notes, size_t count, enum mtp_note_code code)
{
    for (size_t i = 0; i < count; i++)
        if (notes[i].code == code)
            return true;
    return false;
}

static struct mtp_figure_note warning_of(enum mtp_note_code code)
{
    struct mtp_figure_note warning = {.code = code};
    /* Lost markers are a doubt of the regions alone, which have a note of their own. */
    mtp_add_note_doubts(warning.doubts, code, code == MTP_NOTE_MARKERS_LOST ? MTP_ON_NONE : MTP_ON_ALL);
    return warning;
}

void measurement_warn(struct measurement *measurement, enum mtp_note_code code, const char *format, ...)
{
    if (has_note(measurement->warnings, measurement->warning_count, code))
        return;
    struct mtp_figure_note *warnings =
        mtp_grow(measurement->warnings, measurement->warning_count, sizeof *warnings);
    measurement->out_of_memory |= !warnings;
    if (!warnings)
        return;
    struct mtp_figure_note *warning = &(measurement->warnings = warnings)[measurement->warning_count++];
    *warning = warning_of(code);
    MTP_FORMAT(warning->text, sizeof warning->text, format);
}

void measurement_check_markers(struct measurement *measurement)
{
    if (measurement->regions.lost)
        measurement_warn(measurement, MTP_NOTE_MARKERS_LOST,
                         "markers are missing: a process could not link to memtraffic or has a newer "
                         "library, or there were "
                         "over %d regions open on a thread, %d in all or %d linked processes",
                         MTP_MAX_REGION_DEPTH, MTP_MAX_OPEN_REGIONS, MTP_MAX_LINKS);
    if (measurement->regions.unnamed)
        measurement_warn(measurement, MTP_NOTE_TOO_MANY_REGIONS,
                         "instances are left out, past the limit of %d region names", MTP_MAX_REGIONS);
}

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
    source->mode = figure.mode;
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

/* With --per-core or --per-thread, most events have a counter for a place where the program never ran. */
static bool was_never_there(const struct mtp_request *request, const struct mtp_counter *counter)
{
    return (request->per_core || request->per_thread) && mtp_cpuset_count(&counter->cpus) &&
           !counter->enabled_ns && !counter->count && !counter->doubts;
}

static void copy_session(struct result *result, const struct measurement *measurement, enum mtp_span span)
{
    struct mtp_session *session = measurement->session;
    result->command = measurement->request->command;
    result->exit_status = measurement->exit_status;
    result->time_ns = mtp_session_duration_ns(session, MTP_WHOLE);
    result->duration_ns = mtp_session_duration_ns(session, span);
    result->sources = allocate(result, mtp_session_row_count(session), sizeof *result->sources);
    for (size_t row = 0; result->sources && row < mtp_session_row_count(session); row++)
        copy_source(result, session, row, span);
    struct mtp_count count;
    for (size_t i = 0; mtp_session_count(session, i, span, &count); i++)
        if (!was_never_there(measurement->request, &count.counter))
            APPEND(result, result->events, result->event_count, &count);
}

void result_of_interval(struct result *result, const struct measurement *measurement, enum mtp_span span)
{
    result->is_interval = true;
    copy_session(result, measurement, span);
    /* The model has counts only at markers and at the end. */
    for (size_t row = 0; row < result->source_count; row++)
        if (result->sources[row].figure.doubts[MTP_TOTAL] & MTP_DOUBT_MODELLED)
            mtp_add_doubt(result->sources[row].figure.doubts, MTP_ON_ALL, MTP_DOUBT_UNKNOWN);
}

/* NULL when out of memory. */
static struct region_result *add_region(struct result *result, const struct mtp_region_summary *summary)
{
    struct region_result region = {*summary, allocate(result, result->source_count, sizeof *region.sources)};
    size_t before = result->region_count;
    region.summary.name = strdup(summary->name);
    if (region.summary.name && region.sources)
        APPEND(result, result->regions, result->region_count, &region);
    if (result->region_count > before)
        return &result->regions[before];
    result->out_of_memory = true;
    free((char *)region.summary.name);
    free(region.sources);
    return NULL;
}

static void copy_region(struct result *result, const struct measurement *measurement, size_t index)
{
    const struct mtp_region_table *table = &measurement->regions;
    struct mtp_region_summary summary;
    mtp_region_stats_summary(table->regions[index], &summary);
    struct region_result *region = add_region(result, &summary);
    for (size_t row = 0; region && row < result->source_count; row++) {
        struct mtp_region_figure found;
        mtp_region_table_figure(table, index, row, &found);
        region->sources[row].per_instance = found.per_instance;
        copy_figure(result, &region->sources[row].figure, &found.figure);
    }
    struct mtp_count count;
    for (size_t i = 0; region && mtp_region_table_count(table, index, i, &count); i++)
        if (!was_never_there(measurement->request, &count.counter))
            APPEND(result, region->events, region->event_count, &count);
}

static void copy_absent(struct result *result, const struct mtp_session *session)
{
    const struct mtp_absent_source *absent;
    for (size_t i = 0; session && (absent = mtp_session_absent(session, i)); i++)
        APPEND(result, result->absent, result->absent_count, absent);
}

void result_of_run(struct result *result, const struct measurement *measurement)
{
    result->out_of_memory = measurement->out_of_memory;
    result->ceiling = measurement->ceiling;
    copy_session(result, measurement, MTP_WHOLE);
    struct mtp_count count;
    for (size_t i = 0; measurement->context && mtp_session_count(measurement->context, i, MTP_WHOLE, &count);
         i++)
        APPEND(result, result->events, result->event_count, &count);
    copy_absent(result, measurement->passed_over);
    copy_absent(result, measurement->session);
    for (size_t i = 0; i < measurement->regions.count; i++)
        copy_region(result, measurement, i);
    for (size_t i = 0; i < measurement->warning_count; i++)
        APPEND(result, result->warnings, result->warning_count, &measurement->warnings[i]);
}

#define COPY_ALL(result, to, from, items, count)                                                             \
    do {                                                                                                     \
        (to)->items = NULL;                                                                                  \
        (to)->count = 0;                                                                                     \
        for (size_t item = 0; item < (from)->count; item++)                                                  \
            APPEND(result, (to)->items, (to)->count, &(from)->items[item]);                                  \
    } while (0)

static void copy_result(struct result *result, const struct result *from)
{
    *result = (struct result){from->command, from->exit_status, .time_ns = from->time_ns,
                              .duration_ns = from->duration_ns, .ceiling = from->ceiling};
    COPY_ALL(result, result, from, absent, absent_count);
    COPY_ALL(result, result, from, events, event_count);
    COPY_ALL(result, result, from, sources, source_count);
    for (size_t row = 0; row < result->source_count; row++) {
        COPY_ALL(result, &result->sources[row], &from->sources[row], parts, part_count);
        COPY_ALL(result, &result->sources[row], &from->sources[row], facts, fact_count);
        COPY_ALL(result, &result->sources[row].figure, &from->sources[row].figure, notes, note_count);
    }
    for (const struct region_result *its = from->regions; its < from->regions + from->region_count; its++) {
        struct region_result *region = add_region(result, &its->summary);
        if (!region)
            return;
        COPY_ALL(result, region, its, events, event_count);
        for (size_t row = 0; row < result->source_count; row++) {
            region->sources[row] = its->sources[row];
            COPY_ALL(result, &region->sources[row].figure, &its->sources[row].figure, notes, note_count);
        }
    }
}

static void share_doubts(struct result *result, struct figure *figure, const struct figure *other)
{
    for (int direction = 0; other && direction < MTP_DIRECTIONS; direction++)
        figure->doubts[direction] |= other->doubts[direction];
    for (size_t i = 0; other && i < other->note_count; i++) {
        if (has_note(figure->notes, figure->note_count, other->notes[i].code))
            continue;
        struct mtp_figure_note note = other->notes[i];
        snprintf(note.text, sizeof note.text, "in another run: %.*s", MTP_NOTE_SIZE, other->notes[i].text);
        APPEND(result, figure->notes, figure->note_count, &note);
    }
}

void result_of_runs(struct result *result, const struct result *median, const struct result *runs,
                    size_t count)
{
    copy_result(result, median);
    for (const struct result *run = runs; run < runs + count; run++) {
        result->out_of_memory |= run->out_of_memory;
        for (size_t i = 0; i < run->warning_count; i++)
            if (!has_note(result->warnings, result->warning_count, run->warnings[i].code))
                APPEND(result, result->warnings, result->warning_count, &run->warnings[i]);
        for (size_t row = 0; run != median && row < result->source_count; row++) {
            const char *source = result->sources[row].name;
            share_doubts(result, &result->sources[row].figure, result_figure(run, NULL, source));
            for (struct region_result *region = result->regions;
                 region < result->regions + result->region_count; region++)
                share_doubts(result, &region->sources[row].figure,
                             result_figure(run, region->summary.name, source));
        }
    }
}

bool result_is_modelled(const struct result *result)
{
    return result->source_count && (result->sources[0].figure.doubts[MTP_TOTAL] & MTP_DOUBT_MODELLED);
}

unsigned result_doubts(const struct result *result)
{
    unsigned doubts = result->exit_status > 0 ? MTP_DOUBT_LOW : MTP_DOUBT_NONE;
    for (size_t i = 0; i < result->warning_count; i++)
        doubts |= result->warnings[i].doubts[MTP_TOTAL];
    return doubts;
}

void result_warn(struct result *result, enum mtp_note_code code, const char *format, ...)
{
    struct mtp_figure_note warning = warning_of(code);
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
    for (size_t i = 0; i < result->region_count; i++) {
        free((char *)result->regions[i].summary.name);
        free(result->regions[i].sources);
        free(result->regions[i].events);
    }
    free(result->sources);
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
    /* A name that is not UTF-8 can also be given as it is shown. */
    for (size_t i = 0; i < result->region_count && strchr(name, '\\'); i++) {
        char shown[SPELLED_NAME_SIZE];
        if (!strcmp(spell_name(shown, result->regions[i].summary.name), name))
            return &result->regions[i];
    }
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
