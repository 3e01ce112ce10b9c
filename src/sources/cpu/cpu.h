/* What `doctor`, `list` and `calibrate` need of the cpu source beyond its operations. */
#ifndef MTP_SOURCES_CPU_CPU_H
#define MTP_SOURCES_CPU_CPU_H

#include "sources/cpu/recipe.h"

/* Checks that traffic can be counted for `target` on `cpus`, and chooses the recipes. If it cannot, they are
 * the table's. */
int mtp_cpu_survey(const struct mtp_topology *topology, const struct mtp_cpuset *cpus,
                   enum mtp_target_kind target, size_t reserved, unsigned flags, struct mtp_recipes *recipes,
                   struct mtp_error *err);

#endif
