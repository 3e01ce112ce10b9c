#include "cli/doctor_probe.h"

#include "cli/devfreq.h"
#include "cpu/access.h"
#include "cpu/calibration.h"
#include "cpu/probe.h"
#include "os/file.h"

#include <stdlib.h>
#include <string.h>

static void check_clusters(struct doctor_probe *probe)
{
    struct mtp_topology *topology = &probe->topology;
    struct mtp_error why;
    if (mtp_topology_read(topology, &why)) {
        topology->cluster_count = 0;
        return;
    }
    int rc = mtp_cpu_probe(topology, &topology->present, MTP_TARGET_SELF, 0,
                           MTP_PLAN_CHECK_HEALTH | MTP_PLAN_PROBE_AFRESH, &probe->plans, &why);
    mtp_count_free_counters(topology, probe->free_counters, &why);
    if (rc)
        return;
    struct mtp_cpu_event clock = {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
    int fd = mtp_try_event(&clock, &topology->present, MTP_TARGET_SYSTEM);
    if (fd < 0)
        mtp_explain_refusal(&probe->system_wide, fd, MTP_TARGET_SYSTEM, false);
    mtp_close(&fd);
}

/* A driver may let a source open, and then refuse its samples. A session too tries twice. */
static int take_sample(struct mtp_source *source, struct mtp_error *err)
{
    if ((source->ops->flags & MTP_SOURCE_RUNS_COMMAND) || source->ops->read(source, err) == 0)
        return 0;
    int rc = source->ops->read(source, err);
    /* The hardware is there, whatever the driver's error was. */
    return rc == MTP_E_UNAVAILABLE ? MTP_E_IO : rc;
}

static void check_source(struct probed_source *result, const struct mtp_source_ops *ops)
{
    static char program[] = "true";
    static char *const command[] = {program, NULL};
    struct mtp_request request = {.target = MTP_TARGET_SELF, .traffic = true, .look_only = true};
    struct mtp_source source;
    if (ops->flags & MTP_SOURCE_RUNS_COMMAND) {
        request.target = MTP_TARGET_COMMAND;
        request.command = command;
    }
    result->ops = ops;
    result->why.code = mtp_source_open(&source, ops, &request, &result->why);
    if (result->why.code)
        return;
    memcpy(result->rows, source.rows, sizeof result->rows);
    result->why.code = take_sample(&source, &result->why);
    result->row_count = source.row_count;
    for (; result->fact_count < MTP_MIN(source.fact_count, MTP_COUNT(result->facts)); result->fact_count++)
        result->facts[result->fact_count] = source.facts[result->fact_count];
    mtp_source_close(&source);
}

/* Any raw event opens, so only the trials show whether the CPU's counters work. */
static void add_trial_results(const struct doctor_probe *probe, struct probed_source *cpu)
{
    unsigned stuck = 0;
    unsigned held = 0;
    bool all_stuck = true;
    char names[MTP_NOTE_SIZE / 2];
    for (size_t i = 0; i < MTP_MAX_CLUSTERS && i < probe->topology.cluster_count; i++) {
        if (probe->plans.of[i].health == MTP_HEALTH_STUCK)
            stuck |= 1U << i;
        else
            all_stuck = false;
        if (probe->free_counters[i] == 0)
            held |= 1U << i;
    }
    mtp_name_clusters(&probe->topology, held, names, sizeof names);
    if (held)
        mtp_row_note(&cpu->rows[0], MTP_NOTE_MULTIPLEXED, MTP_ON_NONE,
                     "the kernel or another tool holds the counters of %s; stop other profilers%s", names,
                     devfreq_holds_counters() ? ", or try --use-devfreq-counters as root" : "");
    mtp_name_clusters(&probe->topology, stuck, names, sizeof names);
    if (stuck && all_stuck)
        mtp_fail(&cpu->why, MTP_E_IO,
                 "the counters open and never move: the core or its emulator lacks these events, and root "
                 "will not help");
    else if (stuck)
        mtp_row_note(&cpu->rows[0], MTP_NOTE_COUNTER_STUCK, MTP_ON_ALL,
                     "the counters of %s open and never move, so traffic there is missed", names);
}

bool doctor_probe_run(struct doctor_probe *probe)
{
    memset(probe, 0, sizeof *probe);
    check_clusters(probe);
    probe->ceiling = mtp_saved_ceiling(&probe->calibration_fault);
    for (const struct mtp_source_ops *const *ops = mtp_sources; *ops; ops++) {
        struct probed_source *sources = mtp_grow(probe->sources, probe->source_count, sizeof *sources);
        if (!sources)
            return false;
        probe->sources = sources;
        struct probed_source *source = &sources[probe->source_count++];
        check_source(source, *ops);
        if (source->why.code == 0 && !strcmp(source->ops->name, "cpu"))
            add_trial_results(probe, source);
    }
    return true;
}
