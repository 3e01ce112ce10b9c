#include "cli/args.h"
#include "cli/calibrate_run.h"
#include "cli/verbs.h"
#include "cpu/probe.h"
#include "cpu/trial.h"
#include "os/size.h"
#include "output/table.h"
#include "output/terminal.h"

#include <limits.h>

enum {
    SAVE = 1
};

static const struct flag flags[] = {
    {"--save", NULL, NULL, "keep what was found, for every later run on this device", SAVE},
    {NULL},
};

struct calibrating {
    struct mtp_topology topology;
    struct mtp_event_plans plans; /* what a run would use now */
    struct core_run checks[MTP_MAX_CLUSTERS];
};

static void show_progress(const char *workload)
{
    fprintf(stderr, " %s", workload);
}

static void check_cluster(size_t index, int cpu, void *user)
{
    struct calibrating *run = user;
    const struct mtp_cluster *cluster = &run->topology.clusters[index];
    fprintf(stderr, "[%zu/%zu] CPU %d:", index + 1, run->topology.cluster_count, cpu);
    calibrate_core(&run->checks[index], cluster->core, cpu, run->plans.user_only, show_progress);
    fputc('\n', stderr);
}

static void add_bytes(struct table *table, uint64_t expected, double counts, double width)
{
    table_cell(table, "%s", mtp_size_label(expected).text);
    table_cell(table, "%s", counts < 0 ? "n/a" : mtp_size_label((uint64_t)(counts * width)).text);
    if (counts < 0 || expected == 0)
        table_cell(table, "-");
    else
        table_cell(table, "%.2f", counts * width / (double)expected);
}

static void print_results(const struct core_run *check, double width)
{
    bool combined = check->events == MTP_EVENTS_COMBINED;
    struct table table = {.alignment = combined ? "lrrrrr" : "lrrrrrrrr"};
    table_cells(&table,
                combined ? "pass|moved|counted|ratio" : "pass|read|counted|ratio|written|counted|ratio");
    table_cells(&table, "rate by time|by counters");
    for (const struct workload_result *result = check->results; result < check->results + WORKLOADS;
         result++) {
        uint64_t expected = result->expected[0] + result->expected[1];
        double counts = result->counts[0] + MTP_MAX(result->counts[1], 0);
        table_cell(&table, "%s", result->name);
        add_bytes(&table, combined ? expected : result->expected[0], result->counts[0], width);
        if (!combined)
            add_bytes(&table, result->expected[1], result->counts[1], width);
        table_cell(&table, "%s", mtp_rate_label(expected, result->duration_ns).text);
        table_cell(&table, "%s", mtp_rate_label((uint64_t)(counts * width), result->duration_ns).text);
    }
    table_print(&table, stdout);
}

static void print_width(const struct core_run *check, const struct mtp_event_plan *plan)
{
    double width = check->found.width;
    printf("  width:  %s B a count (%.2f measured)", mtp_width_label(width).text, check->measured_width);
    if (plan->width == 0)
        puts(", which was unknown");
    else if (plan->width == width)
        puts(", as in use");
    else
        printf(". MISMATCH: figures with the %s B in use are %.2f times the truth\n",
               mtp_width_label(plan->width).text, plan->width / width);
    if (mtp_usual_width(width) == 0)
        puts("          That is no usual bus width, so figures that use it are estimates.");
}

static const char *verdict_on_writes(const struct core_run *check)
{
    const struct workload_result *read = &check->results[WORKLOAD_READ];
    const struct workload_result *write = &check->results[WORKLOAD_WRITE];
    if (read->counts[1] < 0)
        return check->events == MTP_EVENTS_COMBINED ? "counted together with reads" : "no event shows them";
    if (check->found.write_trust == MTP_WRITES_EXACT)
        return "exact: clean evictions are not counted";
    if (check->found.write_trust == MTP_WRITES_LOW)
        return "a lower bound: some of the write pass was missed";
    if (check->found.write_trust == MTP_WRITES_UNRELIABLE)
        return "an estimate: some of the write pass was missed, and clean evictions are counted";
    return read->counts[1] > write->counts[1] / 20 ? "an upper bound: clean evictions are counted"
                                                   : "an upper bound: the write pass counted high";
}

static void print_cluster(const struct mtp_cluster *cluster, const struct mtp_event_plan *plan,
                          const struct core_run *check)
{
    static const char *const refill_verdicts[] = {
        [MTP_REFILL_EXACT] = "is exact",
        [MTP_REFILL_LOW] = "is a lower bound",
        [MTP_REFILL_HIGH] = "is an upper bound",
        [MTP_REFILL_DEAD] = "cannot be counted",
    };
    putchar('\n');
    print_safely(stdout, "%s, CPUs %s", cluster->name, mtp_cpuset_list(&cluster->cpus).text);
    if (check->failure) {
        printf(": not calibrated, because %s\n", check->failure);
        return;
    }
    double width = plan->width > 0 ? plan->width : check->found.width;
    printf(", counted at %s B a count (%s)\n", mtp_width_label(width).text,
           plan->width > 0 ? mtp_width_source_name(plan->width_source) : "this run");
    print_results(check, width);
    print_width(check, plan);
    printf("  writes: %s\n", verdict_on_writes(check));
    if (check->found.refill_trust != MTP_REFILL_UNCHECKED)
        printf("  refill: saw %.0f%% of the lines read, so cpu-exit %s\n", 100 * check->refill_share,
               refill_verdicts[check->found.refill_trust]);
}

/* A core that could not be checked this time keeps what was saved for it. */
static int save(const struct calibrating *run)
{
    struct mtp_calibration calibration;
    struct mtp_error err;
    char path[PATH_MAX];
    mtp_calibration_load(&run->topology, &calibration, &err);
    for (size_t i = 0; i < run->topology.cluster_count; i++)
        if (!run->checks[i].failure)
            calibration.cores[i] = run->checks[i].found;
    if (mtp_calibration_save(&run->topology, &calibration, &err))
        return complain_of(&err);
    mtp_calibration_path(path, sizeof path);
    print_safely(stdout, "Saved in %s\n", path);
    return 0;
}

static int calibrate(struct calibrating *run, bool saving)
{
    struct mtp_error err;
    size_t calibrated = 0;
    if (mtp_topology_read(&run->topology, &err) ||
        mtp_cpu_probe(&run->topology, &run->topology.present, MTP_TARGET_SELF, 0, 0, &run->plans, &err))
        return complain_of(&err);
    if (run->plans.calibration_fault.code && !saving)
        complain(0, "%s", run->plans.calibration_fault.reason);
    for (size_t i = 0; i < run->topology.cluster_count; i++)
        run->checks[i].failure = "this process may not run there";
    mtp_run_trials(&run->topology, ~0U, check_cluster, run);
    for (size_t i = 0; i < run->topology.cluster_count; i++) {
        print_cluster(&run->topology.clusters[i], &run->plans.of[i], &run->checks[i]);
        calibrated += !run->checks[i].failure;
    }
    putchar('\n');
    fflush(stdout);
    if (calibrated == 0)
        return complain(EXIT_OUR_FAULT, "no core could be calibrated");
    if (saving)
        return save(run);
    puts("Nothing was saved. 'memtraffic calibrate --save' makes later runs use this.");
    return 0;
}

int verb_calibrate(int argc, char **argv)
{
    struct args args = {
        argc, argv, flags,
        .usage = "Usage: memtraffic calibrate [--save]\n\n"
                 "Streams known bytes on each kind of core, and compares them with what its counters saw.",
        .examples = "  memtraffic calibrate\n  memtraffic calibrate --save"};
    struct calibrating run = {0};
    bool saving = false;
    for (int id; (id = args_next(&args)) != ARGS_DONE; saving = true)
        if (id == ARGS_EXIT)
            return args.status;
    return calibrate(&run, saving);
}
