#include "cpu/event_plan.h"

#include "cpu/calibration.h"
#include "cpu/core_pmu.h"
#include "cpu/probe_cache.h"
#include "cpu/trial.h"
#include "cpu/width_probe.h"

enum {
    /* An event that counts less than one part in this many is merely dead. */
    DEAD_EVENT_PARTS = 100
};

static struct mtp_traffic_event traffic_event(const char *name, uint64_t config, enum mtp_direction direction,
                                              bool user_only)
{
    return (struct mtp_traffic_event){
        name, {PERF_TYPE_RAW, .exclude_kernel = user_only, .config = config}, direction};
}

#define ARM(event, direction) traffic_event(#event, MTP_##event, direction, user_only)

size_t mtp_main_events(const struct mtp_core *core, enum mtp_core_events kind, bool user_only,
                       struct mtp_traffic_event events[2])
{
    switch (kind) {
    case MTP_EVENTS_SPLIT:
        events[0] = ARM(BUS_ACCESS_RD, MTP_READ);
        events[1] = ARM(BUS_ACCESS_WR, MTP_WRITE);
        return 2;
    case MTP_EVENTS_L2:
        events[0] = ARM(L2D_CACHE_REFILL, MTP_READ);
        events[1] = ARM(L2D_CACHE_WB, MTP_WRITE);
        return 2;
    case MTP_EVENTS_X86:
        events[0] = traffic_event(core->x86->name, core->x86->config, MTP_READ, user_only);
        events[0].perf.config1 = core->x86->config1;
        return 1;
    default:
        events[0] = ARM(BUS_ACCESS, MTP_TOTAL);
        return 1;
    }
}

bool mtp_refill_event(const struct mtp_core *core, bool user_only, struct mtp_traffic_event *event)
{
    *event = core->refill == MTP_L3D_CACHE_REFILL_RD ? ARM(L3D_CACHE_REFILL_RD, MTP_READ)
                                                     : ARM(L3D_CACHE_REFILL, MTP_READ);
    return core->refill != 0;
}

const char *mtp_width_source_name(enum mtp_width_source source)
{
    static const char *const names[] = {
        [MTP_WIDTH_CALIBRATED] = "calibration",
        [MTP_WIDTH_DECLARED] = "caps/bus_width",
        [MTP_WIDTH_TABLE] = "table",
        [MTP_WIDTH_PROBED] = "probe",
        [MTP_WIDTH_GUESSED] = "guess",
        [MTP_WIDTH_CONTRADICTED] = "width in doubt",
        [MTP_WIDTH_UNKNOWN] = "unknown width",
    };
    return names[source];
}

struct choice {
    const struct mtp_topology *topology;
    struct mtp_event_plans *plans;
    size_t reserved;
    unsigned flags;
    bool refill_possible;
};

/* The same core is built with buses of different widths, so the table has the last word on none. */
static bool needs_probe(const struct mtp_event_plan *plan)
{
    return plan->events == MTP_EVENTS_UNDOCUMENTED ||
           (mtp_counts_beats(plan->events) && plan->width_source > MTP_WIDTH_PROBED);
}

static void apply_probe(const struct mtp_width_probe *probe, struct mtp_event_plan *plan)
{
    double measured = probe->bytes_per_count;
    plan->events = probe->split ? MTP_EVENTS_SPLIT : MTP_EVENTS_COMBINED;
    if (plan->width_source < MTP_WIDTH_PROBED)
        return;
    if (mtp_usual_width(measured)) {
        plan->width = mtp_usual_width(measured);
        plan->width_source = MTP_WIDTH_PROBED;
    } else if (mtp_widths_contradict(measured, plan->width) && measured <= plan->width * DEAD_EVENT_PARTS) {
        plan->width = 0;
        plan->width_source = MTP_WIDTH_CONTRADICTED;
    }
}

static void probe_cluster(const struct choice *choice, const struct mtp_cluster *cluster, int cpu,
                          struct mtp_event_plan *plan)
{
    struct mtp_width_probe probe;
    bool user_only = choice->plans->user_only;
    if (!(choice->flags & MTP_PLAN_PROBE_AFRESH) && mtp_probe_cache_find(cluster->midr, user_only, &probe)) {
        apply_probe(&probe, plan);
        return;
    }
    if (!mtp_probe_width(cluster, user_only, cpu, &probe))
        return;
    if (!probe.scaled)
        mtp_probe_cache_add(cluster->midr, user_only, &probe);
    if (probe.bytes_per_count > 0)
        plan->health = MTP_HEALTH_COUNTING;
    apply_probe(&probe, plan);
}

static void try_cluster(size_t index, int cpu, void *user)
{
    const struct choice *choice = user;
    const struct mtp_cluster *cluster = &choice->topology->clusters[index];
    struct mtp_event_plan *plan = &choice->plans->of[index];
    bool user_only = choice->plans->user_only;
    struct mtp_traffic_event events[2];
    if (needs_probe(plan))
        probe_cluster(choice, cluster, cpu, plan);
    size_t count = mtp_main_events(cluster->core, plan->events, user_only, events);
    const struct mtp_cpu_event *event = &events[0].perf;
    size_t more = choice->flags & MTP_PLAN_SECOND_SET ? count : choice->refill_possible;
    plan->has_room = more && mtp_counters_are_free(event, count + more + choice->reserved, cpu);
    /* With one counter a pair would never run. */
    if (!plan->has_room && plan->events == MTP_EVENTS_SPLIT && !mtp_counters_are_free(event, 2, cpu) &&
        mtp_counters_are_free(event, 1, cpu)) {
        plan->events = MTP_EVENTS_COMBINED;
        count = mtp_main_events(cluster->core, plan->events, user_only, events);
    }
    if ((choice->flags & MTP_PLAN_CHECK_HEALTH) && plan->health != MTP_HEALTH_COUNTING)
        plan->health = mtp_probe_health(events, count, cpu);
}

static void look_up(const struct mtp_topology *topology, const struct mtp_cluster *cluster,
                    const struct mtp_core_calibration *calibrated, struct mtp_event_plan *plan)
{
    const struct mtp_core *core = cluster->core;
    unsigned declared;
    plan->events = core->events;
    plan->refill_trust = core->refill_trust;
    plan->write_trust = core->events == MTP_EVENTS_L2 ? MTP_WRITES_LOW : MTP_WRITES_HIGH;
    plan->width = core->width;
    plan->width_source = core->width_origin ? MTP_WIDTH_TABLE
                         : core->width      ? MTP_WIDTH_GUESSED
                                            : MTP_WIDTH_UNKNOWN;
    if (calibrated->width > 0) {
        plan->events = calibrated->events;
        plan->width = calibrated->width;
        plan->width_source = MTP_WIDTH_CALIBRATED;
        plan->write_trust = calibrated->write_trust;
        if (calibrated->refill_trust != MTP_REFILL_UNCHECKED)
            plan->refill_trust = calibrated->refill_trust;
    } else if (mtp_counts_beats(core->events) &&
               (declared = mtp_declared_bus_width(topology, cluster)) != 0) {
        plan->width = declared;
        plan->width_source = MTP_WIDTH_DECLARED;
    }
}

/* A file of version 1 has no mode. Only leaving out the kernel is known to make a width many times too large.
 */
static bool is_for_other_mode(const struct mtp_core_calibration *calibrated, const struct mtp_core *core,
                              bool user_only)
{
    if (calibrated->mode == MTP_MODE_UNRECORDED)
        return !user_only && calibrated->width > core->width &&
               mtp_widths_contradict(calibrated->width, core->width);
    return (calibrated->mode == MTP_MODE_USER) != user_only;
}

static void ignore_other_mode(const struct mtp_cluster *cluster, struct mtp_core_calibration *calibrated,
                              struct mtp_event_plans *plans)
{
    if (!is_for_other_mode(calibrated, cluster->core, plans->user_only))
        return;
    *calibrated = (struct mtp_core_calibration){0};
    mtp_fail(&plans->calibration_fault, MTP_E_IO,
             "the cores' calibration is ignored: it was made %s kernel mode, and this run counts %s it",
             plans->user_only ? "with" : "without", plans->user_only ? "without" : "with");
    mtp_suggest(&plans->calibration_fault, "memtraffic calibrate --save%s",
                plans->user_only ? " --user-only" : "");
}

void mtp_choose_event_plans(const struct mtp_topology *topology, struct mtp_event_plans *plans,
                            size_t reserved, unsigned flags)
{
    struct choice choice = {topology, plans, reserved, flags, .refill_possible = true};
    struct mtp_calibration calibration;
    unsigned to_try = 0;
    mtp_calibration_load(topology, &calibration, &plans->calibration_fault);
    for (size_t i = 0; i < topology->cluster_count; i++) {
        struct mtp_event_plan *plan = &plans->of[i];
        if (!plan->wanted)
            continue;
        ignore_other_mode(&topology->clusters[i], &calibration.cores[i], plans);
        look_up(topology, &topology->clusters[i], &calibration.cores[i], plan);
        choice.refill_possible &= topology->clusters[i].core->refill && plan->refill_trust != MTP_REFILL_DEAD;
        if (mtp_counts_beats(plan->events) || (flags & (MTP_PLAN_CHECK_HEALTH | MTP_PLAN_SECOND_SET)))
            to_try |= 1U << i;
    }
    if (!(flags & MTP_PLAN_NO_TRIAL))
        mtp_run_trials(topology, to_try, try_cluster, &choice);
    bool room = true;
    for (size_t i = 0; i < topology->cluster_count; i++) {
        room &= !plans->of[i].wanted || plans->of[i].has_room;
        if (plans->of[i].events == MTP_EVENTS_UNDOCUMENTED)
            plans->of[i].events = MTP_EVENTS_COMBINED;
    }
    plans->second_set_fits = room && (flags & MTP_PLAN_SECOND_SET);
    plans->refill_fits = room && !(flags & MTP_PLAN_SECOND_SET);
}
