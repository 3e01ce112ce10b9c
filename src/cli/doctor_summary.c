#include "cli/doctor_summary.h"

#include "cpu/access.h"
#include "os/clock.h"
#include "os/size.h"
#include "os/text.h"
#include "output/terminal.h"

#include <string.h>

static const struct engine {
    const char *name, *label;
} engines[] = {{"cpu", "CPU"}, {"gpu", "GPU"}, {"npu", "NPU"}, {"system", "Memory"}};

/* The best source of an engine, and the row in which it gives that engine's bytes. */
struct offer {
    const struct probed_source *source; /* NULL if the device has none */
    const struct mtp_row *row;          /* NULL if it does not work */
};

/* One that works by default comes first, then one that must be named, then one that is blocked. */
static struct offer best_offer(const struct doctor_probe *probe, const char *engine)
{
    struct offer best = {0};
    for (const struct probed_source *source = probe->sources; source < probe->sources + probe->source_count;
         source++) {
        if (source->ops->flags & MTP_SOURCE_RUNS_COMMAND)
            continue;
        for (size_t i = 0; source->why.code == 0 && i < source->row_count; i++)
            if (!strcmp(source->rows[i].engine, engine) &&
                (!best.row || (is_only_when_named(best.source) && !is_only_when_named(source))))
                best = (struct offer){source, &source->rows[i]};
        if (!best.source && !strcmp(source->ops->engine, engine) && source->why.code && !is_absent(source))
            best.source = source;
    }
    return best;
}

static void describe_row(const struct offer *offer, bool user_mode, char *text, size_t size)
{
    const struct mtp_row *row = offer->row;
    uint8_t doubts[MTP_DIRECTIONS] = {0};
    for (const struct mtp_row_note *note = row->notes; note < row->notes + row->note_count; note++)
        for (int way = 0; note->standing && way < MTP_DIRECTIONS; way++)
            doubts[way] |= note->doubts[way];
    bool reads = !(doubts[MTP_READ] & MTP_DOUBT_UNKNOWN);
    bool writes = !(doubts[MTP_WRITE] & MTP_DOUBT_UNKNOWN);
    unsigned doubt = doubts[reads ? MTP_READ : MTP_TOTAL];
    if (doubt & MTP_DOUBT_UNKNOWN) {
        snprintf(text, size, "no bytes: see the notes of %s below", row->name);
        return;
    }
    snprintf(text, size, "yes: %s by %s%s",
             !reads   ? "all bytes moved"
             : writes ? "bytes read and written"
                      : "bytes read",
             strcmp(row->scope, "system") ? "your program" : "all programs together",
             user_mode ? ", in user mode only" : "");
    if (doubt & MTP_DOUBT_ESTIMATED)
        mtp_append(text, size, ", as an estimate");
    else if ((doubt & MTP_DOUBT_LOW) && !user_mode)
        mtp_append(text, size, ", as a lower bound");
    if (is_only_when_named(offer->source))
        mtp_append(text, size, ", with --source %s", offer->source->ops->name);
}

static const struct probed_source *working_model(const struct doctor_probe *probe)
{
    for (size_t i = 0; i < probe->source_count; i++)
        if ((probe->sources[i].ops->flags & MTP_SOURCE_RUNS_COMMAND) && probe->sources[i].why.code == 0)
            return &probe->sources[i];
    return NULL;
}

static void print_line(const char *label, const char *text)
{
    print_safely(stdout, "  %-8s %s\n", label, text);
}

static void print_engine(const struct doctor_probe *probe, const struct engine *engine)
{
    struct offer offer = best_offer(probe, engine->name);
    bool is_cpu = !strcmp(engine->name, "cpu");
    char text[sizeof offer.source->why.reason + 8] =
        "no: none of its counters is within memtraffic's reach here";
    if (offer.row)
        describe_row(&offer, is_cpu && probe->plans.kernel_refused, text, sizeof text);
    else if (offer.source)
        snprintf(text, sizeof text, "no: %s", offer.source->why.reason);
    print_line(engine->label, text);
    if (!offer.row && is_cpu && working_model(probe))
        print_line("", "a command runs under a model of the cache instead, 30 to 60 times slower");
}

static void print_ceiling(const struct doctor_probe *probe)
{
    const struct mtp_ceiling *ceiling = &probe->ceiling;
    char text[128] = "not measured";
    if (ceiling->bytes_per_s)
        snprintf(text, sizeof text, "%s on all cores, %s on one%s",
                 mtp_rate_label(ceiling->bytes_per_s, MTP_SECOND).text,
                 mtp_rate_label(ceiling->one_core_bytes_per_s, MTP_SECOND).text,
                 ceiling->disturbed ? "; other work ran meanwhile" : "");
    print_line("Ceiling", probe->calibration_fault.code ? probe->calibration_fault.reason : text);
}

static void print_step(bool *first, const char *gain, const char *step)
{
    if (*first)
        puts("\nTo measure more");
    *first = false;
    print_safely(stdout, "  %s: %s\n", gain, step);
}

static void print_steps(const struct doctor_probe *probe)
{
    bool first = true;
    for (size_t i = 0; i < MTP_COUNT(engines); i++) {
        struct offer offer = best_offer(probe, engines[i].name);
        if (offer.source && !offer.row && offer.source->why.fix[0])
            print_step(&first, engines[i].label, offer.source->why.fix);
    }
    if (probe->plans.kernel_refused && best_offer(probe, "cpu").row) {
        print_step(&first, "The kernel's work for your program", mtp_explain_kernel_refusal()->fix);
        print_step(&first, "CPU budgets without it", "--user-only");
    }
    if (!probe->ceiling.bytes_per_s || probe->ceiling.disturbed)
        print_step(&first, "How near the memory's limit a program runs", "memtraffic calibrate --save");
}

void doctor_print_summary(const struct doctor_probe *probe)
{
    puts("\nWhat can be measured here");
    for (size_t i = 0; i < MTP_COUNT(engines); i++)
        print_engine(probe, &engines[i]);
    print_ceiling(probe);
    print_steps(probe);
}
