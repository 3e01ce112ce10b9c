#include "os/text.h"
#include "output/terminal.h"
#include "result/unattributed.h"
#include "result/writers.h"

#include <inttypes.h>
#include <string.h>

// clang-format off
enum column {
    KIND, REGION, NAME, ENGINE, POINT, SCOPE, CPU, TID, TIME, DURATION, COUNT, UNFINISHED,
    READ, WRITE, TOTAL, MEDIAN, P95, MAX, READ_QUALITY, WRITE_QUALITY, TOTAL_QUALITY, METHOD, NOTES,
    CPUS, ENABLED, RUNNING, VALUE, UNIT,
    SKIPPED, MEAN_TIME, PER_INSTANCE, READ_DOUBTS = PER_INSTANCE + MTP_DIRECTIONS * MTP_STATISTICS,
    WRITE_DOUBTS, TOTAL_DOUBTS, COLUMNS,
};
// clang-format on

static const char header_row[] =
    "kind,region,name,engine,point,scope,cpu,tid,time_ns,duration_ns,count,unfinished,"
    "read_bytes,write_bytes,total_bytes,median_bytes,p95_bytes,max_bytes,"
    "read_quality,write_quality,total_quality,method,notes";
static const char event_header[] = ",cpus,time_enabled_ns,time_running_ns,value,unit";

struct sheet {
    FILE *out;
    const struct result *result;
    bool event_columns;
    const char *texts[COLUMNS];
    char numbers[COLUMNS][32];
    char doubts[MTP_DIRECTIONS][48];
    char codes[512];
};

static void put_text(FILE *out, const char *text)
{
    char printable[2048];
    make_printable(printable, sizeof printable, text);
    bool quoted = strpbrk(printable, ",\";") != NULL;
    /* A spreadsheet would run these as formulas. */
    char first = printable[strspn(printable, " ")];
    fprintf(out, "%s%s", quoted ? "\"" : "", first && strchr("=+-@", first) ? "'" : "");
    for (const char *at = printable; *at; at++)
        fprintf(out, *at == '"' ? "\"%c" : "%c", *at);
    fputs(quoted ? "\"" : "", out);
}

static void end_row(struct sheet *sheet)
{
    for (int column = 0; column < COLUMNS; column++) {
        bool shown = sheet->event_columns || column < CPUS || column > UNIT;
        if (shown && sheet->texts[column])
            put_text(sheet->out, sheet->texts[column]);
        if (shown)
            fprintf(sheet->out, "%s%c", sheet->numbers[column], column + 1 < COLUMNS ? ',' : '\n');
        sheet->texts[column] = NULL;
        sheet->numbers[column][0] = '\0';
    }
}

static void put_header(FILE *out, bool event_columns)
{
    fprintf(out, "%s%s,skipped,mean_ns", header_row, event_columns ? event_header : "");
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        for (int statistic = 0; statistic < MTP_STATISTICS; statistic++)
            fprintf(out, ",per_instance_%s_%s", direction_names[direction], statistic_names[statistic]);
    fputs(",read_doubts,write_doubts,total_doubts\n", out);
}

static void set_doubts(struct sheet *sheet, int direction, unsigned doubts)
{
    char *words = sheet->doubts[direction];
    words[0] = '\0';
    for (size_t bit = 0; bit < MTP_COUNT(doubt_names); bit++)
        if (doubts >> bit & 1)
            mtp_append(words, sizeof sheet->doubts[0], "%s%s", words[0] ? ";" : "", doubt_names[bit]);
    sheet->texts[READ_DOUBTS + direction] = words;
}

static void set_number(struct sheet *sheet, int column, uint64_t value, bool known)
{
    if (known)
        snprintf(sheet->numbers[column], sizeof sheet->numbers[column], "%" PRIu64, value);
}

static void start_row(struct sheet *sheet, const char *kind, const char *name, uint64_t duration_ns)
{
    sheet->texts[KIND] = kind;
    sheet->texts[NAME] = name;
    set_number(sheet, TIME, sheet->result->time_ns, sheet->result->is_interval);
    set_number(sheet, DURATION, duration_ns, true);
}

static void set_bytes(struct sheet *sheet, const uint64_t bytes[MTP_DIRECTIONS],
                      const uint8_t doubts[MTP_DIRECTIONS])
{
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        set_number(sheet, READ + direction, bytes[direction], mtp_is_known(doubts[direction]));
        sheet->texts[READ_QUALITY + direction] = mtp_quality_name(mtp_quality_of(doubts[direction]));
        set_doubts(sheet, direction, doubts[direction]);
    }
}

static void start_figure_row(struct sheet *sheet, const char *kind, const struct source_result *source,
                             const struct figure *figure)
{
    start_row(sheet, kind, source->name, figure->duration_ns);
    sheet->texts[ENGINE] = source->engine;
    sheet->texts[POINT] = source->point;
    sheet->texts[SCOPE] = source->scope;
    set_bytes(sheet, figure->bytes, figure->doubts);
    sheet->codes[0] = '\0';
    for (size_t i = 0; i < figure->note_count; i++)
        mtp_append(sheet->codes, sizeof sheet->codes, "%s%s", i ? ";" : "",
                   mtp_note_name(figure->notes[i].code));
    sheet->texts[NOTES] = sheet->codes;
}

static void put_source(struct sheet *sheet, const struct source_result *source)
{
    start_figure_row(sheet, sheet->result->is_interval ? "interval" : "source", source, &source->figure);
    sheet->texts[METHOD] = source->method;
    end_row(sheet);
    for (size_t i = 0; i < source->part_count; i++) {
        const struct mtp_part *part = &source->parts[i];
        struct figure figure = part_figure(part, source->figure.duration_ns);
        start_figure_row(sheet, sheet->result->is_interval ? "part_interval" : "part", source, &figure);
        set_number(sheet, CPU, (uint64_t)part->cpu, part->cpu >= 0);
        set_number(sheet, TID, (uint64_t)part->tid, part->tid > 0);
        sheet->texts[NOTES] = part->label;
        end_row(sheet);
    }
    if (source->idle.duration_ns) {
        start_figure_row(sheet, "idle", source, &source->idle);
        end_row(sheet);
    }
}

static void end_region_row(struct sheet *sheet, const struct mtp_region_summary *summary)
{
    sheet->texts[REGION] = summary->name;
    set_number(sheet, COUNT, summary->count, true);
    set_number(sheet, UNFINISHED, summary->unfinished, true);
    set_number(sheet, SKIPPED, summary->skipped, true);
    set_number(sheet, MEAN_TIME, summary->time_ns[MTP_MEAN].value, summary->count);
    end_row(sheet);
}

static void put_region_source(struct sheet *sheet, const struct region_result *region, size_t row)
{
    const struct region_source *source = &region->sources[row];
    start_figure_row(sheet, "region", &sheet->result->sources[row], &source->figure);
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        for (int statistic = 0; statistic < MTP_STATISTICS; statistic++) {
            uint64_t bytes = source->per_instance.of[direction][statistic].value;
            bool known = mtp_is_known(source->figure.doubts[direction]);
            set_number(sheet, PER_INSTANCE + direction * MTP_STATISTICS + statistic, bytes, known);
            if (direction == MTP_TOTAL && statistic != MTP_MEAN)
                set_number(sheet, MEDIAN + statistic - MTP_MEDIAN, bytes, known);
        }
    }
    end_region_row(sheet, &region->summary);
}

/* `region` may be NULL. */
static void put_event(struct sheet *sheet, const struct mtp_count *event,
                      const struct mtp_region_summary *region)
{
    const struct mtp_counter *counter = &event->counter;
    struct mtp_cpu_list cpus = mtp_cpuset_list(&counter->cpus);
    bool known = mtp_is_known(counter->doubts);
    start_row(sheet,
              region                       ? "region_event"
              : sheet->result->is_interval ? "event_interval"
                                           : "event",
              counter->name, region ? region->duration_ns : sheet->result->duration_ns);
    sheet->texts[REGION] = region ? region->name : NULL;
    set_doubts(sheet, MTP_TOTAL, counter->doubts);
    set_number(sheet, CPU, (uint64_t)mtp_cpuset_next(&counter->cpus, 0),
               mtp_cpuset_count(&counter->cpus) == 1);
    set_number(sheet, TID, (uint64_t)counter->tid, counter->tid > 0);
    set_number(sheet, COUNT, counter->count, known && counter->kind != MTP_COUNTER_DERIVED);
    sheet->texts[TOTAL_QUALITY] = mtp_quality_name(mtp_quality_of(counter->doubts));
    sheet->texts[NOTES] = counter->note;
    sheet->texts[CPUS] = cpus.text;
    set_number(sheet, ENABLED, counter->enabled_ns, true);
    set_number(sheet, RUNNING, counter->running_ns, true);
    if (known)
        snprintf(sheet->numbers[VALUE], sizeof sheet->numbers[VALUE], "%.15g", event->value);
    sheet->texts[UNIT] = counter->unit;
    end_row(sheet);
}

static void put_region(struct sheet *sheet, const struct region_result *region)
{
    for (size_t row = 0; row < sheet->result->source_count; row++)
        put_region_source(sheet, region, row);
    if (sheet->result->source_count == 0) {
        start_row(sheet, "region", NULL, region->summary.duration_ns);
        end_region_row(sheet, &region->summary);
    }
    for (size_t i = 0; i < region->event_count; i++)
        put_event(sheet, &region->events[i], &region->summary);
}

static void put_warning(struct sheet *sheet, const struct mtp_figure_note *warning)
{
    sheet->texts[KIND] = "warning";
    sheet->texts[NAME] = mtp_note_name(warning->code);
    sheet->texts[NOTES] = warning->text;
    set_doubts(sheet, MTP_TOTAL, warning->doubts[MTP_TOTAL]);
    end_row(sheet);
}

void write_csv(FILE *out, const struct report *report, bool header, bool event_columns)
{
    const struct result *result = report->result;
    struct sheet sheet = {.out = out, .result = result, .event_columns = event_columns};
    if (header)
        put_header(out, event_columns);
    for (size_t row = 0; row < result->source_count; row++)
        put_source(&sheet, &result->sources[row]);
    struct unattributed rest;
    if (!result->is_interval && find_unattributed(result, &rest)) {
        start_row(&sheet, "unattributed", "unattributed", rest.figure.duration_ns);
        set_bytes(&sheet, rest.figure.bytes, rest.figure.doubts);
        sheet.texts[METHOD] = rest.method;
        end_row(&sheet);
    }
    for (size_t i = 0; i < result->region_count; i++)
        put_region(&sheet, &result->regions[i]);
    for (size_t i = 0; i < result->absent_count; i++) {
        sheet.texts[KIND] = "unavailable";
        sheet.texts[NAME] = result->absent[i].name;
        sheet.texts[NOTES] = result->absent[i].why.reason;
        end_row(&sheet);
    }
    for (size_t i = 0; i < result->event_count; i++)
        put_event(&sheet, &result->events[i], NULL);
    for (size_t i = 0; i < result->warning_count; i++)
        put_warning(&sheet, &result->warnings[i]);
}
