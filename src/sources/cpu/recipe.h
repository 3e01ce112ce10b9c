/* For each cluster: which events give its traffic, and what one count of them is worth. */
#ifndef MTP_SOURCES_CPU_RECIPE_H
#define MTP_SOURCES_CPU_RECIPE_H

#include "sources/cpu/group.h"
#include "sources/cpu/topology.h"
#include "sources/source.h"

/* Best first. */
enum mtp_width_source {
    MTP_WIDTH_CALIBRATED,
    MTP_WIDTH_DECLARED,
    MTP_WIDTH_TABLE,
    MTP_WIDTH_PROBED,
    MTP_WIDTH_GUESSED,
    MTP_WIDTH_UNKNOWN,
};

/* What a core's counters did when a trial made traffic. */
enum mtp_motion {
    MTP_UNTRIED,
    MTP_MOVES,
    MTP_STANDS_STILL,
};

struct mtp_recipe {
    bool wanted; /* the request has CPUs in this cluster */
    enum mtp_core_events events;
    double width; /* 0 if it is unknown */
    enum mtp_width_source width_source;
    enum mtp_refill_trust refill_trust;
    enum mtp_write_trust write_trust;
    bool has_room; /* for the counters beyond its own that were asked for */
    enum mtp_motion motion;
};

struct mtp_recipes {
    struct mtp_recipe of[MTP_MAX_CLUSTERS];
    bool user_only;                     /* kernel mode may not be counted */
    bool refill_fits, second_set_fits;  /* on every cluster that is wanted */
    struct mtp_error calibration_fault; /* its code is 0 unless a file was ignored */
};

enum mtp_recipe_flags {
    MTP_RECIPE_CHECK_MOTION = 1,
    MTP_RECIPE_NO_TRIAL = 2,
    /* Spare counters go to a second set of the same events, not to the refill event. */
    MTP_RECIPE_SECOND_SET = 4,
};

/* One event of a recipe. */
struct mtp_ingredient {
    const char *name;
    struct mtp_cpu_event event;
    enum mtp_direction direction;
};

/* `wanted` and `user_only` are set by the caller. `reserved` counters are left for other events. */
void mtp_choose_recipes(const struct mtp_topology *topology, struct mtp_recipes *recipes, size_t reserved,
                        unsigned flags);

/* The one or two events of the `cpu` row. */
size_t mtp_main_ingredients(const struct mtp_core *core, enum mtp_core_events events, bool user_only,
                            struct mtp_ingredient ingredients[2]);
/* The event of the `cpu-exit` row, if the core has one. */
bool mtp_refill_ingredient(const struct mtp_core *core, bool user_only, struct mtp_ingredient *ingredient);
/* "table", "probe", ... */
const char *mtp_width_source_name(enum mtp_width_source source);

#endif
