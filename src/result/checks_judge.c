#include "os/size.h"
#include "os/text.h"
#include "output/terminal.h"
#include "result/checks.h"
#include "result/spread.h"

#include <inttypes.h>
#include <math.h>

double expectation_ratio(const struct expectation *expectation, const struct result *result, size_t row,
                         enum mtp_direction direction)
{
    const char *region = expectation->region[0] ? expectation->region : NULL;
    const struct figure *figure = result_figure(result, region, result->sources[row].name);
    if (!figure || !mtp_is_known(figure->doubts[direction]))
        return NAN;
    uint64_t instances = region ? result_region(result, region)->summary.count : 1;
    return (double)figure->bytes[direction] / (double)instances / (double)expectation->bytes;
}

unsigned instance_doubts(const struct figure *figure, enum mtp_direction direction, bool shared_once)
{
    unsigned doubts = figure->doubts[direction];
    for (size_t i = 0; i < figure->note_count; i++) {
        enum mtp_note_code code = figure->notes[i].code;
        if (!shared_once || (code != MTP_NOTE_INSTANCES_OVERLAP && code != MTP_NOTE_FEW_SAMPLES))
            doubts |= mtp_note_instance_doubts(code);
    }
    /* What may be wrong on both sides is no bound. */
    return (doubts & MTP_DOUBT_LOW) && (doubts & MTP_DOUBT_HIGH) ? doubts | MTP_DOUBT_ESTIMATED : doubts;
}

static struct mtp_estimate instance_figure(const struct budget *budget, const struct region_result *region,
                                           int row)
{
    const struct region_source *source = &region->sources[row];
    if (budget->has_statistic)
        return source->per_instance.of[budget->direction][budget->statistic];
    uint64_t sum = source->figure.bytes[budget->direction];
    uint64_t mean = sum / region->summary.count;
    return (struct mtp_estimate){mean, mean, mean + (sum % region->summary.count != 0)};
}

/* The end of the figure's range that is worse for the budget. A mean's range is under one byte, so against a
 * strict limit it is the other end that decides rightly. */
static uint64_t unfavourable_end(const struct budget *budget, struct mtp_estimate estimate)
{
    bool is_fraction = budget->statistic == MTP_MEAN;
    return budget->at_most != (is_fraction && budget->strict) ? estimate.most : estimate.least;
}

/* NULL, or why this run has no figure for the budget. */
static const char *measure(const struct budget *budget, const struct result *run, uint64_t *bytes,
                           unsigned *doubts)
{
    const struct region_result *region = result_region(run, budget->region);
    if (budget->region[0] && !region)
        return "the program marked no such region";
    const struct figure *figure = result_figure(run, region ? budget->region : NULL, budget->source);
    if (!figure)
        return "that source was not measured";
    if (!mtp_is_known(figure->doubts[budget->direction]))
        return "the figure is unavailable";
    *doubts |= region ? instance_doubts(figure, budget->direction, !budget->has_statistic)
                      : figure->doubts[budget->direction];
    *bytes = region
                 ? unfavourable_end(budget, instance_figure(budget, region, result_row(run, budget->source)))
                 : figure->bytes[budget->direction];
    return NULL;
}

static void describe(const struct budget *budget, unsigned doubts, struct verdict *verdict)
{
    static const char *const statistics[] = {" per instance", " in the median instance", " at p95",
                                             " in the worst instance"};
    uint64_t measured = verdict->measured_bytes;
    uint64_t limit = budget->limit_bytes;
    uint64_t gap = mtp_rise(measured, limit) + mtp_rise(limit, measured);
    snprintf(verdict->text, sizeof verdict->text, "%s%s (%s) is %s %s the limit",
             mtp_size_label(measured).text, budget->region[0] ? statistics[budget->statistic] : "",
             mtp_quality_name(mtp_quality_of(doubts)), mtp_size_label(gap).text,
             measured > limit ? "over" : "under");
    if (limit)
        mtp_append(verdict->text, sizeof verdict->text, " (%.1f%%)", 100.0 * (double)gap / (double)limit);
}

static bool lacks_kernel_mode(const struct budget *budget, const struct result *result)
{
    const struct figure *figure = result_figure(result, NULL, budget->source);
    return figure && has_note(figure->notes, figure->note_count, MTP_NOTE_USER_MODE_ONLY);
}

void judge_budget(const struct budget *budget, const struct report *report, struct verdict *verdict)
{
    *verdict = (struct verdict){0};
    uint64_t values[MAX_RUNS];
    unsigned doubts = 0;
    for (size_t i = 0; i < report->run_count; i++) {
        const char *problem = measure(budget, &report->runs[i], &values[i], &doubts);
        if (problem) {
            mtp_copy(verdict->text, sizeof verdict->text, problem);
            return;
        }
    }
    uint64_t measured = verdict->measured_bytes = median_of(values, report->run_count, budget->at_most);
    verdict->has_figure = true;
    verdict->passed = measured == budget->limit_bytes ? !budget->strict
                                                      : (measured < budget->limit_bytes) == budget->at_most;
    describe(budget, doubts, verdict);
    const struct region_result *region = result_region(report->result, budget->region);
    if (region && region->summary.unfinished)
        mtp_append(verdict->text, sizeof verdict->text, ", leaving out %" PRIu64 " unfinished",
                   region->summary.unfinished);
    doubts |= result_doubts(report->result);
    if (verdict->passed && (doubts & (budget->at_most ? MTP_DOUBT_LOW : MTP_DOUBT_HIGH))) {
        verdict->passed = false;
        mtp_append(verdict->text, sizeof verdict->text, ", but the true figure may be %s",
                   budget->at_most ? "higher" : "lower");
        if (budget->at_most && lacks_kernel_mode(budget, report->result))
            mtp_append(verdict->text, sizeof verdict->text,
                       "; kernel mode is refused here, so use --user-only to judge user mode alone");
    }
}

int enforce_budgets(const struct report *report, int status)
{
    for (size_t i = 0; i < report->checks->budget_count; i++) {
        struct verdict verdict;
        judge_budget(&report->checks->budgets[i], report, &verdict);
        if (!verdict.passed)
            status = complain(status ? status : EXIT_OVER_BUDGET, "budget %s is broken: %s",
                              report->checks->budgets[i].spec, verdict.text);
    }
    return status;
}
