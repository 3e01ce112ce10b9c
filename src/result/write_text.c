#include "os/size.h"
#include "os/text.h"
#include "output/table.h"
#include "output/terminal.h"
#include "result/ceiling_share.h"
#include "result/spread.h"
#include "result/unattributed.h"
#include "result/writers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A JSON word with spaces for its underscores. */
static struct mtp_label spoken(const char *word)
{
    struct mtp_label label;
    mtp_copy(label.text, sizeof label.text, word);
    for (char *at = label.text; (at = strchr(at, '_'));)
        *at = ' ';
    return label;
}

static struct mtp_label quality_label(unsigned doubts)
{
    return spoken(mtp_quality_name(mtp_quality_of(doubts)));
}

static void print_section(struct table *table, FILE *out)
{
    fputc('\n', out);
    table_print(table, out);
}

static void bytes_cell(struct table *table, uint64_t bytes, unsigned doubts)
{
    table_cell(table, "%s%s", mtp_quality_mark(doubts),
               mtp_is_known(doubts) ? mtp_size_label(bytes).text : "n/a");
}

static void rate_cell(struct table *table, const struct figure *figure)
{
    bool has_rate = mtp_has_rate(figure->doubts[MTP_TOTAL]);
    table_cell(table, "%s",
               has_rate ? mtp_rate_label(figure->bytes[MTP_TOTAL], figure->duration_ns).text : "n/a");
}

static void quality_cell(struct table *table, const uint8_t doubts[MTP_DIRECTIONS])
{
    if (mtp_quality_of(doubts[MTP_READ]) != mtp_quality_of(doubts[MTP_WRITE]))
        table_cell(table, "%s / %s", quality_label(doubts[MTP_READ]).text,
                   quality_label(doubts[MTP_WRITE]).text);
    else if (!mtp_is_known(doubts[MTP_READ]) && mtp_is_known(doubts[MTP_TOTAL]))
        table_cell(table, "%s, no split", quality_label(doubts[MTP_TOTAL]).text);
    else
        table_cell(table, "%s", quality_label(doubts[MTP_READ]).text);
}

/* All of a row but its first cell. */
static void figure_cells(struct table *table, const struct figure *figure, const char *where)
{
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        bytes_cell(table, figure->bytes[direction], figure->doubts[direction]);
    rate_cell(table, figure);
    table_cell(table, "%s", where);
    quality_cell(table, figure->doubts);
}

static void part_row(struct table *table, const struct mtp_part *part, uint64_t duration_ns)
{
    char place[64] = "";
    if (part->cpu >= 0)
        mtp_append(place, sizeof place, " cpu %d", part->cpu);
    if (part->tid > 0)
        mtp_append(place, sizeof place, " tid %d", part->tid);
    table_cell(table, " %s %s", place, part->label);
    struct figure figure = part_figure(part, duration_ns);
    figure_cells(table, &figure, "");
}

static void print_sources(FILE *out, const struct result *result)
{
    struct table table = {.alignment = "lrrrrll"};
    table_cells(&table, "source|read|written|total|rate|where|quality");
    for (const struct source_result *source = result->sources;
         source < result->sources + result->source_count; source++) {
        char where[64];
        snprintf(where, sizeof where, "%s, %s", spoken(source->point).text, source->scope);
        table_cell(&table, "%s", source->name);
        figure_cells(&table, &source->figure, where);
        for (size_t i = 0; i < source->part_count; i++)
            part_row(&table, &source->parts[i], source->figure.duration_ns);
        if (source->idle.duration_ns) {
            table_cell(&table, "  idle, %s", mtp_time_label(source->idle.duration_ns).text);
            figure_cells(&table, &source->idle, "");
        }
    }
    struct unattributed rest;
    if (find_unattributed(result, &rest)) {
        char where[64];
        snprintf(where, sizeof where, "%s, system", spoken(rest.point).text);
        table_cell(&table, "unattributed");
        figure_cells(&table, &rest.figure, where);
    }
    print_section(&table, out);
}

static void time_cell(struct table *table, const struct result *result,
                      const struct mtp_region_summary *summary, uint64_t ns)
{
    table_cell(table, "%s", summary->count && !result_is_modelled(result) ? mtp_time_label(ns).text : "n/a");
}

static void instance_cell(struct table *table, const struct region_source *source,
                          enum mtp_direction direction, enum mtp_statistic statistic)
{
    bytes_cell(table, source->per_instance.of[direction][statistic].value,
               instance_doubts(&source->figure, direction, false));
}

static void print_instances(FILE *out, const struct result *result)
{
    struct table table = {.alignment = "lrrlrrrrrr"};
    table_cells(&table, "per instance|count|time|source|read|written|p95 read|p95 written|worst total|rate");
    for (const struct region_result *region = result->regions;
         region < result->regions + result->region_count; region++) {
        table_cell(&table, "%s", region->summary.name);
        table_cell(&table, "%" PRIu64, region->summary.count);
        time_cell(&table, result, &region->summary, region->summary.time_ns[MTP_MEAN].value);
        for (size_t row = 0; row < result->source_count; row++) {
            const struct region_source *source = &region->sources[row];
            if (row > 0)
                table_cells(&table, "||");
            table_cell(&table, "%s", result->sources[row].name);
            instance_cell(&table, source, MTP_READ, MTP_MEAN);
            instance_cell(&table, source, MTP_WRITE, MTP_MEAN);
            instance_cell(&table, source, MTP_READ, MTP_P95);
            instance_cell(&table, source, MTP_WRITE, MTP_P95);
            instance_cell(&table, source, MTP_TOTAL, MTP_MAXIMUM);
            rate_cell(&table, &source->figure);
        }
    }
    print_section(&table, out);
}

static void print_sums(FILE *out, const struct result *result)
{
    struct table table = {.alignment = "lrlrrr"};
    table_cells(&table, "sum of instances|time|source|read|written|total");
    for (const struct region_result *region = result->regions;
         region < result->regions + result->region_count; region++) {
        table_cell(&table, "%s", region->summary.name);
        time_cell(&table, result, &region->summary, region->summary.duration_ns);
        for (size_t row = 0; row < result->source_count; row++) {
            const struct figure *figure = &region->sources[row].figure;
            if (row > 0)
                table_cells(&table, "|");
            table_cell(&table, "%s", result->sources[row].name);
            for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
                bytes_cell(&table, figure->bytes[direction], figure->doubts[direction]);
        }
    }
    print_section(&table, out);
}

static void print_region_times(FILE *out, const struct result *result)
{
    struct table table = {.alignment = "lrrrrrr"};
    table_cells(&table, "per instance|count|time|median|p95|worst|sum");
    for (size_t i = 0; i < result->region_count; i++) {
        const struct mtp_region_summary *summary = &result->regions[i].summary;
        table_cell(&table, "%s", summary->name);
        table_cell(&table, "%" PRIu64, summary->count);
        for (int statistic = 0; statistic < MTP_STATISTICS; statistic++)
            time_cell(&table, result, summary, summary->time_ns[statistic].value);
        time_cell(&table, result, summary, summary->duration_ns);
    }
    print_section(&table, out);
}

static void print_regions(FILE *out, const struct result *result)
{
    if (result->source_count == 0) {
        print_region_times(out, result);
        return;
    }
    print_instances(out, result);
    print_sums(out, result);
}

static void event_row(struct table *table, const struct mtp_count *event, bool verbose)
{
    const struct mtp_counter *counter = &event->counter;
    char text[256] = "";
    table_cell(table, "%s", counter->name);
    if (mtp_cpuset_count(&counter->cpus))
        mtp_append(text, sizeof text, "cpu %.200s ", mtp_cpuset_list(&counter->cpus).text);
    if (counter->tid > 0)
        mtp_append(text, sizeof text, "tid %d", counter->tid);
    table_cell(table, "%s", text[0] ? mtp_trim(text) : event->source);
    if (!mtp_is_known(counter->doubts))
        table_cell(table, "n/a");
    else if (counter->kind == MTP_COUNTER_DERIVED)
        table_cell(table, "%.2f", event->value);
    else
        table_cell(table, "%" PRIu64, counter->count);
    table_cell(table, "%s", counter->unit ? counter->unit : "");

    text[0] = '\0';
    if (counter->running_ns < counter->enabled_ns && mtp_is_known(counter->doubts))
        mtp_append(text, sizeof text, "ran %.1f%% of the time; ~%.0f if scaled. ",
                   100.0 * (double)counter->running_ns / (double)counter->enabled_ns, event->value);
    if (counter->doubts)
        mtp_append(text, sizeof text, "%s: %s. ", quality_label(counter->doubts).text,
                   counter->note ? counter->note : "no reason given");
    if (verbose)
        mtp_append(text, sizeof text, "enabled %" PRIu64 " ns, running %" PRIu64 " ns", counter->enabled_ns,
                   counter->running_ns);
    table_cell(table, "%s", mtp_trim(text));
}

/* `region` is NULL for the whole run's. */
static void print_events(FILE *out, const char *region, const struct mtp_count *events, size_t count,
                         bool verbose)
{
    if (count == 0)
        return;
    struct table table = {.alignment = "llrll"};
    table_cell(&table, "%s%s", region ? "sum in " : "event", region ? region : "");
    table_cells(&table, "on|count||");
    for (size_t i = 0; i < count; i++)
        event_row(&table, &events[i], verbose);
    print_section(&table, out);
}

static void spread_row(struct table *table, const struct report *report, const char *region,
                       const char *source)
{
    table_cell(table, "%s%s%s", region ? region : "", region ? ": " : "", source);
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        struct spread spread;
        spread_of(report, region, source, direction, &spread);
        if (spread.known)
            table_cell(table, "%s (%s to %s)", mtp_size_label(spread.median).text,
                       mtp_size_label(spread.min).text, mtp_size_label(spread.max).text);
        else
            table_cell(table, "n/a");
    }
}

static void print_spreads(FILE *out, const struct report *report)
{
    const struct result *result = report->result;
    struct table table = {.alignment = "llll"};
    table_cells(&table, "whole runs: median (range)|read|written|total");
    for (size_t i = 0; i <= result->region_count; i++)
        for (size_t row = 0; row < result->source_count; row++)
            spread_row(&table, report, i ? result->regions[i - 1].summary.name : NULL,
                       result->sources[row].name);
    print_section(&table, out);
}

static void print_expectations(FILE *out, const struct report *report)
{
    const struct result *result = report->result;
    struct table table = {.alignment = "llrrr"};
    table_cells(&table, "measured / expected|source|read|written|total");
    for (size_t i = 0; i < report->checks->expectation_count; i++) {
        const struct expectation *expectation = &report->checks->expectations[i];
        const char *region = expectation->region[0] ? expectation->region : NULL;
        for (size_t row = 0; row < result->source_count; row++) {
            const struct figure *figure = result_figure(result, region, result->sources[row].name);
            table_cell(&table, "%s%s%s%s", mtp_size_label(expectation->bytes).text, region ? " per " : "",
                       expectation->region, figure ? "" : " (no such region)");
            table_cell(&table, "%s", result->sources[row].name);
            for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
                double ratio = expectation_ratio(expectation, result, row, direction);
                if (figure && !isnan(ratio))
                    table_cell(&table, "%s%.3f", mtp_quality_mark(figure->doubts[direction]), ratio);
                else
                    table_cell(&table, "n/a");
            }
        }
    }
    print_section(&table, out);
}

static void print_source_notes(FILE *out, const struct source_result *source, bool verbose)
{
    print_safely(out, "  %s: %s\n", source->name, source->method);
    for (size_t i = 0; i < source->figure.note_count; i++)
        print_safely(out, "    - %s\n", source->figure.notes[i].text);
    for (size_t i = 0; verbose && i < source->fact_count; i++)
        print_safely(out, "    %s: %s\n", spoken(source->facts[i].key).text, source->facts[i].value);
}

static void print_region_notes(FILE *out, const struct result *result, const struct region_result *region)
{
    if (region->summary.skipped)
        print_safely(out, "  %s: %" PRIu64 " skipped as warm-up\n", region->summary.name,
                     region->summary.skipped);
    if (region->summary.unfinished)
        print_safely(out, "  %s: %" PRIu64 " unfinished, and left out\n", region->summary.name,
                     region->summary.unfinished);
    for (size_t row = 0; row < result->source_count && region->summary.count; row++)
        for (size_t i = 0; i < region->sources[row].figure.note_count; i++)
            print_safely(out, "  %s, %s: %s\n", region->summary.name, result->sources[row].name,
                         region->sources[row].figure.notes[i].text);
}

static void print_notes(FILE *out, const struct report *report)
{
    const struct result *result = report->result;
    fputc('\n', out);
    for (size_t row = 0; row < result->source_count; row++)
        print_source_notes(out, &result->sources[row], report->verbose);
    struct unattributed rest;
    if (find_unattributed(result, &rest))
        print_safely(out, "  unattributed: %s\n", rest.method);
    for (size_t i = 0; i < result->region_count; i++)
        print_region_notes(out, result, &result->regions[i]);
    for (size_t i = 0; result->source_count == 0 && i < report->checks->expectation_count; i++) {
        const char *region = report->checks->expectations[i].region;
        if (region[0] && !result_region(result, region))
            print_safely(out, "  %s: bytes were expected, and the program marked no such region\n", region);
    }
    for (size_t i = 0; i < result->absent_count; i++)
        if (report->verbose || mtp_absence_matters(&result->absent[i]))
            print_absent(out, &result->absent[i]);
    for (size_t i = 0; i < result->warning_count; i++)
        print_safely(out, "  warning: %s\n", result->warnings[i].text);
    for (size_t i = 0; i < report->checks->budget_count; i++) {
        struct verdict verdict;
        judge_budget(&report->checks->budgets[i], report, &verdict);
        print_safely(out, "  budget %s %s: %s\n", report->checks->budgets[i].spec,
                     verdict.passed ? "holds" : "is BROKEN", verdict.text);
    }
}

void print_absent(FILE *out, const struct mtp_absent_source *absent)
{
    print_safely(out, "  %s is unavailable: %s\n", absent->name, absent->why.reason);
    if (absent->why.fix[0])
        print_safely(out, "    fix: %s\n", absent->why.fix);
}

static void print_title(FILE *out, const struct report *report)
{
    const struct result *result = report->result;
    if (result->is_interval) {
        fprintf(out, "\nFrom %.3f s to %.3f s:\n", (double)(result->time_ns - result->duration_ns) / 1e9,
                (double)result->time_ns / 1e9);
        return;
    }
    char command[72] = "";
    for (char *const *word = result->command; word && *word; word++)
        mtp_append(command, sizeof command, " %s", *word);
    fputs("\nMemory traffic", out);
    print_safely(out, "%s%s%s in %s", command[0] ? " of" : "", command,
                 strlen(command) + 1 == sizeof command ? "..." : "",
                 mtp_time_label(result->duration_ns).text);
    if (result->exit_status > 0)
        fprintf(out, ", exit status %d", result->exit_status);
    if (report->run_count > 1)
        fprintf(out, ", the median of %zu runs", report->run_count);
    fputs(":\n", out);
}

void write_text(FILE *out, const struct report *report)
{
    const struct result *result = report->result;
    bool whole = !result->is_interval;
    print_title(out, report);
    if (result->source_count)
        print_sources(out, result);
    if (result->region_count)
        print_regions(out, result);
    if (whole)
        print_ceiling_shares(out, report);
    print_events(out, NULL, result->events, result->event_count, report->verbose);
    for (const struct region_result *region = result->regions;
         region < result->regions + result->region_count; region++)
        print_events(out, region->summary.name, region->events, region->event_count, report->verbose);
    if (report->run_count > 1 && result->source_count)
        print_spreads(out, report);
    if (whole && report->checks->expectation_count && result->source_count)
        print_expectations(out, report);
    if (whole)
        print_notes(out, report);
}
