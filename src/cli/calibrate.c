#include "cli/args.h"
#include "cli/calibrate_run.h"
#include "cli/calibrate_system.h"
#include "cli/verbs.h"
#include "cpu/probe.h"
#include "cpu/trial.h"
#include "os/clock.h"
#include "os/size.h"
#include "output/table.h"
#include "output/terminal.h"

#include <limits.h>

enum {
    SAVE = 1,
    USER_ONLY,
    NPU_READS,
};

static const struct flag flags[] = {
    {"--save", NULL, NULL, "keep what was found, for every later run on this device", SAVE},
    {"--user-only", NULL, NULL, "check the counters with kernel mode left out, for runs with that flag",
     USER_ONLY},
    {"--npu-reads", NULL, "SIZE", "only settle the NPU's unit, by a COMMAND that makes it read this much",
     NPU_READS},
    {NULL},
};

struct calibrating {
    struct mtp_topology topology;
    struct mtp_event_plans plans; /* what a run would use now */
    struct core_run checks[MTP_MAX_CLUSTERS];
    struct mtp_ceiling_run streamed; /* its ceiling is 0 if that failed */
    bool saving, user_only;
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

static void print_width(const struct core_run *check, const struct mtp_core *core,
                        const struct mtp_event_plan *plan)
{
    double width = check->found.width;
    printf("  width:  %s B a count (%.2f measured)", mtp_width_label(width).text, check->measured_width);
    if (plan->width_source == MTP_WIDTH_CONTRADICTED)
        printf(", where %d B was expected\n", core->width);
    else if (plan->width == 0)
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
    print_width(check, cluster->core, plan);
    printf("  writes: %s\n", verdict_on_writes(check));
    if (check->found.refill_trust != MTP_REFILL_UNCHECKED)
        printf("  refill: saw %.0f%% of the lines read, so cpu-exit %s\n", 100 * check->refill_share,
               refill_verdicts[check->found.refill_trust]);
}

/* False if the counters open, and no core's could be checked. Having none is no failure. */
static bool check_counters(struct calibrating *run)
{
    struct mtp_error err;
    unsigned plan_flags = MTP_PLAN_PROBE_AFRESH | (run->user_only ? MTP_PLAN_USER_ONLY : 0);
    bool any = false;
    for (size_t i = 0; i < run->topology.cluster_count; i++)
        run->checks[i].failure = "this process may not run there";
    int rc = mtp_cpu_probe(&run->topology, &run->topology.present, MTP_TARGET_SELF, 0, plan_flags,
                           &run->plans, &err);
    if (run->plans.calibration_fault.code && !run->saving)
        complain(0, "%s", run->plans.calibration_fault.reason);
    if (rc) {
        print_safely(stdout, "The CPU's counters are not checked: %s\n", err.reason);
        if (err.fix[0])
            print_safely(stdout, "  fix: %s\n", err.fix);
        return true;
    }
    mtp_run_trials(&run->topology, ~0U, check_cluster, run);
    for (size_t i = 0; i < run->topology.cluster_count; i++) {
        print_cluster(&run->topology.clusters[i], &run->plans.of[i], &run->checks[i]);
        any |= !run->checks[i].failure;
    }
    if (any && run->plans.user_only)
        puts("\nKernel mode was left out, so this holds only for runs that leave it out too.");
    return any;
}

static void print_ceiling(const struct mtp_topology *topology, const struct mtp_ceiling_run *streamed)
{
    struct table table = {.alignment = "lr"};
    printf("\nThe ceiling: how fast %s of memory can be read\n", mtp_size_label(streamed->array_bytes).text);
    table_cell(&table, "CPUs %s together", mtp_cpuset_list(&streamed->ceiling.cpus).text);
    table_cell(&table, "%s", mtp_rate_label(streamed->ceiling.bytes_per_s, MTP_SECOND).text);
    for (size_t i = 0; i < topology->cluster_count; i++) {
        if (streamed->cluster_bytes_per_s[i] == 0)
            continue;
        table_cell(&table, "one core, %s", topology->clusters[i].name);
        table_cell(&table, "%s", mtp_rate_label(streamed->cluster_bytes_per_s[i], MTP_SECOND).text);
    }
    table_print(&table, stdout);
    if (mtp_cpuset_count(&streamed->ceiling.cpus) < mtp_cpuset_count(&topology->present))
        puts("  The other CPUs are offline or not allowed to this process, so the true ceiling may be "
             "higher.");
    if (streamed->ceiling.disturbed)
        puts("  Other work ran meanwhile, so the true ceiling may be higher. Run this again on a quiet "
             "device.");
}

static bool measure_ceiling(struct calibrating *run)
{
    struct mtp_error err;
    fflush(stdout);
    if (mtp_ceiling_measure(&run->topology, &run->streamed, &err) == 0) {
        print_ceiling(&run->topology, &run->streamed);
        return true;
    }
    run->streamed.ceiling.bytes_per_s = 0;
    complain(0, "the ceiling is not measured: %s", err.reason);
    return false;
}

/* A ceiling that is too low would flatter every share. */
static bool replaces(const struct mtp_ceiling *found, const struct mtp_ceiling *saved)
{
    bool hindered = found->disturbed || mtp_cpuset_count(&found->cpus) < mtp_cpuset_count(&saved->cpus);
    return found->bytes_per_s > (hindered ? saved->bytes_per_s : 0);
}

/* What could not be measured this time keeps what was saved for it. */
static int save(const struct calibrating *run, bool counters_ok)
{
    struct mtp_calibration calibration;
    struct mtp_error err;
    char path[PATH_MAX];
    mtp_calibration_load(&run->topology, &calibration, &err);
    for (size_t i = 0; i < run->topology.cluster_count; i++)
        if (!run->checks[i].failure)
            calibration.cores[i] = run->checks[i].found;
    if (replaces(&run->streamed.ceiling, &calibration.ceiling))
        calibration.ceiling = run->streamed.ceiling;
    else if (calibration.ceiling.bytes_per_s)
        printf("The earlier ceiling of %s is kept.\n",
               mtp_rate_label(calibration.ceiling.bytes_per_s, MTP_SECOND).text);
    if (mtp_calibration_save(&run->topology, &calibration, &err))
        return complain_of(&err);
    mtp_calibration_path(path, sizeof path);
    print_safely(stdout, "%s in %s\n", counters_ok ? "Saved" : "Only the ceiling is saved,", path);
    return 0;
}

static int calibrate(struct calibrating *run)
{
    struct mtp_error err;
    int status = 0;
    if (mtp_topology_read(&run->topology, &err))
        return complain_of(&err);
    bool counters_ok = check_counters(run);
    bool ceiling_ok = measure_ceiling(run);
    putchar('\n');
    if (run->saving && (counters_ok || ceiling_ok))
        status = save(run, counters_ok);
    /* After that, so that DRAM is compared with the widths that were just saved. */
    int of_system = calibrate_system(&run->topology, run->saving);
    if (of_system)
        return of_system;
    if (!run->saving)
        puts("Nothing was saved. 'memtraffic calibrate --save' makes later runs use this.");
    fflush(stdout);
    if (!counters_ok)
        return complain(EXIT_OUR_FAULT, "no core could be calibrated");
    return ceiling_ok ? status : EXIT_OUR_FAULT;
}

int verb_calibrate(int argc, char **argv)
{
    struct args args = {
        argc,
        argv,
        flags,
        .usage = "Usage: memtraffic calibrate [--save] [--user-only] [--npu-reads SIZE -- COMMAND]\n\n"
                 "Streams known bytes on each kind of core, and compares them with what its counters saw.\n"
                 "Then measures the ceiling: how fast this device reads memory. That needs no counter.\n"
                 "As root it also finds the units of the counters at the system cache and DRAM.",
        .examples = "  memtraffic calibrate\n  memtraffic calibrate --save\n"
                    "  memtraffic calibrate --save --npu-reads 2.5GB -- ./infer --runs 100",
        .takes_command = true};
    struct mtp_error err;
    uint64_t npu_bytes = 0;
    struct calibrating run = {0};
    for (int id; (id = args_next(&args)) != ARGS_DONE;) {
        if (id == ARGS_EXIT)
            return args.status;
        if (id != NPU_READS)
            *(id == SAVE ? &run.saving : &run.user_only) = true;
        else if (mtp_parse_size(args.value, &npu_bytes, &err))
            return args_refuse(&args, "%s", err.reason);
    }
    if (!args.command != !npu_bytes)
        return complain(EXIT_USAGE, "a command and --npu-reads, with a size above 0, go together");
    return args.command ? calibrate_npu(args.command, npu_bytes, run.saving) : calibrate(&run);
}
