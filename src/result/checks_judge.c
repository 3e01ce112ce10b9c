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
    *doubts |= figure->doubts[budget->direction] | (run->interrupted ? MTP_DOUBT_LOW : 0);
    *bytes = figure->bytes[budget->direction];
    if (region) {
        const struct region_source *source = &region->sources[result_row(run, budget->source)];
        uint64_t count = region->summary.count;
        /* Rounded against the budget, so that a fraction of a byte cannot slip through. */
        uint64_t mean = *bytes / count + (budget->at_most != budget->strict && *bytes % count);
        *bytes =
            (uint64_t[]){mean, source->median_bytes, source->p95_bytes, source->max_bytes}[budget->statistic];
    }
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
    if (verdict->passed && (doubts & (budget->at_most ? MTP_DOUBT_LOW : MTP_DOUBT_HIGH))) {
        verdict->passed = false;
        mtp_append(verdict->text, sizeof verdict->text, ", but the true figure may be %s",
                   budget->at_most ? "higher" : "lower");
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
