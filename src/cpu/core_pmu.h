/* The cores' PMUs as sysfs shows them. Nothing may depend on this: an unrooted phone hides these files. */
#ifndef MTP_CPU_CORE_PMU_H
#define MTP_CPU_CORE_PMU_H

#include "cpu/topology.h"
#include "os/pmu.h"

bool mtp_core_pmu_of(int cpu, struct mtp_pmu *pmu);
/* True only if sysfs can be listed, and has nothing that could be a core's PMU. */
bool mtp_no_core_pmu(void);
/* caps/bus_width, or 0. It is read on one CPU, so it is of no use where a PMU covers unlike cores. */
unsigned mtp_declared_bus_width(const struct mtp_topology *topology, const struct mtp_cluster *cluster);

#endif
