#include "sources/cpu/recipe.h"

#include "sources/cpu/calibration.h"
#include "sources/cpu/core_pmu.h"
#include "sources/cpu/probe.h"
#include "sources/cpu/trial.h"

static struct mtp_ingredient ingredient_of(const char *name, uint64_t config, enum mtp_direction direction,
                                           bool user_only)
{
    return (struct mtp_ingredient){
        name, {PERF_TYPE_RAW, .exclude_kernel = user_only, .config = config}, direction};
}

#define ARM(event, direction) ingredient_of(#event, MTP_##event, direction, user_only)

size_t mtp_main_ingredients(const struct mtp_core *core, enum mtp_core_events events, bool user_only,
                            struct mtp_ingredient ingredients[2])
{
    switch (events) {
    case MTP_EVENTS_SPLIT:
        ingredients[0] = ARM(BUS_ACCESS_RD, MTP_READ);
        ingredients[1] = ARM(BUS_ACCESS_WR, MTP_WRITE);
        return 2;
    case MTP_EVENTS_L2:
        ingredients[0] = ARM(L2D_CACHE_REFILL, MTP_READ);
        ingredients[1] = ARM(L2D_CACHE_WB, MTP_WRITE);
        return 2;
    case MTP_EVENTS_X86:
        ingredients[0] = ingredient_of(core->x86->name, core->x86->config, MTP_READ, user_only);
        ingredients[0].event.config1 = core->x86->config1;
        return 1;
    default:
        ingredients[0] = ARM(BUS_ACCESS, MTP_TOTAL);
        return 1;
    }
}

bool mtp_refill_ingredient(const struct mtp_core *core, bool user_only, struct mtp_ingredient *ingredient)
{
    *ingredient = core->refill == MTP_L3D_CACHE_REFILL_RD ? ARM(L3D_CACHE_REFILL_RD, MTP_READ)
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
    struct mtp_recipes *recipes;
    size_t reserved;
    unsigned flags;
    bool refill_possible;
};

static bool needs_probe(const struct mtp_recipe *recipe)
{
    return recipe->events == MTP_EVENTS_UNDOCUMENTED || recipe->width_source > MTP_WIDTH_PROBED;
}

static void apply_probe(const struct mtp_cluster *cluster, bool user_only, int cpu, struct mtp_recipe *recipe)
{
    struct mtp_probe probe;
    if (!mtp_probe_cluster(cluster, user_only, cpu, &probe))
        return;
    recipe->events = probe.split ? MTP_EVENTS_SPLIT : MTP_EVENTS_COMBINED;
    recipe->motion = probe.moved ? MTP_MOVES : MTP_UNTRIED;
    if (probe.width && recipe->width_source > MTP_WIDTH_PROBED) {
        recipe->width = probe.width;
        recipe->width_source = MTP_WIDTH_PROBED;
    }
}

static void try_cluster(size_t index, int cpu, void *user)
{
    const struct choice *choice = user;
    const struct mtp_cluster *cluster = &choice->topology->clusters[index];
    struct mtp_recipe *recipe = &choice->recipes->of[index];
    bool user_only = choice->recipes->user_only;
    struct mtp_ingredient ingredients[2];
    if (needs_probe(recipe))
        apply_probe(cluster, user_only, cpu, recipe);
    size_t count = mtp_main_ingredients(cluster->core, recipe->events, user_only, ingredients);
    const struct mtp_cpu_event *event = &ingredients[0].event;
    size_t more = choice->flags & MTP_RECIPE_SECOND_SET ? count : choice->refill_possible;
    recipe->has_room = more && mtp_counters_are_free(event, count + more + choice->reserved, cpu);
    /* With one counter a pair would never run. */
    if (!recipe->has_room && recipe->events == MTP_EVENTS_SPLIT && !mtp_counters_are_free(event, 2, cpu) &&
        mtp_counters_are_free(event, 1, cpu)) {
        recipe->events = MTP_EVENTS_COMBINED;
        count = mtp_main_ingredients(cluster->core, recipe->events, user_only, ingredients);
    }
    if ((choice->flags & MTP_RECIPE_CHECK_MOTION) && recipe->motion != MTP_MOVES)
        recipe->motion = mtp_probe_motion(ingredients, count, cpu);
}

static void look_up(const struct mtp_topology *topology, const struct mtp_cluster *cluster,
                    const struct mtp_core_calibration *calibrated, struct mtp_recipe *recipe)
{
    const struct mtp_core *core = cluster->core;
    unsigned declared;
    recipe->events = core->events;
    recipe->refill_trust = core->refill_trust;
    recipe->write_trust = core->events == MTP_EVENTS_L2 ? MTP_WRITES_LOW : MTP_WRITES_HIGH;
    recipe->width = core->width;
    recipe->width_source = core->width_origin ? MTP_WIDTH_TABLE
                           : core->width      ? MTP_WIDTH_GUESSED
                                              : MTP_WIDTH_UNKNOWN;
    if (calibrated->width > 0) {
        recipe->events = calibrated->events;
        recipe->width = calibrated->width;
        recipe->width_source = MTP_WIDTH_CALIBRATED;
        recipe->write_trust = calibrated->write_trust;
        if (calibrated->refill_trust != MTP_REFILL_UNCHECKED)
            recipe->refill_trust = calibrated->refill_trust;
    } else if (mtp_counts_beats(core->events) &&
               (declared = mtp_declared_bus_width(topology, cluster)) != 0) {
        recipe->width = declared;
        recipe->width_source = MTP_WIDTH_DECLARED;
    }
}

void mtp_choose_recipes(const struct mtp_topology *topology, struct mtp_recipes *recipes, size_t reserved,
                        unsigned flags)
{
    struct choice choice = {topology, recipes, reserved, flags, .refill_possible = true};
    struct mtp_calibration calibration;
    unsigned to_try = 0;
    mtp_calibration_load(topology, &calibration, &recipes->calibration_fault);
    for (size_t i = 0; i < topology->cluster_count; i++) {
        struct mtp_recipe *recipe = &recipes->of[i];
        if (!recipe->wanted)
            continue;
        look_up(topology, &topology->clusters[i], &calibration.cores[i], recipe);
        choice.refill_possible &=
            topology->clusters[i].core->refill && recipe->refill_trust != MTP_REFILL_DEAD;
        if (mtp_counts_beats(recipe->events) || flags)
            to_try |= 1U << i;
    }
    if (!(flags & MTP_RECIPE_NO_TRIAL))
        mtp_run_trials(topology, to_try, try_cluster, &choice);
    bool room = true;
    for (size_t i = 0; i < topology->cluster_count; i++) {
        room &= !recipes->of[i].wanted || recipes->of[i].has_room;
        if (recipes->of[i].events == MTP_EVENTS_UNDOCUMENTED)
            recipes->of[i].events = MTP_EVENTS_COMBINED;
    }
    recipes->second_set_fits = room && (flags & MTP_RECIPE_SECOND_SET);
    recipes->refill_fits = room && !(flags & MTP_RECIPE_SECOND_SET);
}
