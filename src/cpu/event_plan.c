#include "cpu/event_plan.h"

#include "cpu/calibration.h"
#include "cpu/core_pmu.h"
#include "cpu/trial.h"
#include "cpu/width_probe.h"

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

static bool needs_probe(const struct mtp_event_plan *plan)
{
    return plan->events == MTP_EVENTS_UNDOCUMENTED || plan->width_source > MTP_WIDTH_PROBED;
}

static void apply_probe(const struct mtp_cluster *cluster, bool user_only, int cpu,
                        struct mtp_event_plan *plan)
{
    struct mtp_width_probe probe;
    if (!mtp_probe_width(cluster, user_only, cpu, &probe))
        return;
    plan->events = probe.split ? MTP_EVENTS_SPLIT : MTP_EVENTS_COMBINED;
    plan->health = probe.moved ? MTP_HEALTH_COUNTING : MTP_HEALTH_UNTESTED;
    if (probe.width && plan->width_source > MTP_WIDTH_PROBED) {
        plan->width = probe.width;
        plan->width_source = MTP_WIDTH_PROBED;
    }
}

static void try_cluster(size_t index, int cpu, void *user)
{
    const struct choice *choice = user;
    const struct mtp_cluster *cluster = &choice->topology->clusters[index];
    struct mtp_event_plan *plan = &choice->plans->of[index];
    bool user_only = choice->plans->user_only;
    struct mtp_traffic_event events[2];
    if (needs_probe(plan))
        apply_probe(cluster, user_only, cpu, plan);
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
        look_up(topology, &topology->clusters[i], &calibration.cores[i], plan);
        choice.refill_possible &= topology->clusters[i].core->refill && plan->refill_trust != MTP_REFILL_DEAD;
        if (mtp_counts_beats(plan->events) || flags)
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
