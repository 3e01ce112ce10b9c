/* Which CPUs there are, and what kind of core each is. */
#ifndef MTP_CPU_TOPOLOGY_H
#define MTP_CPU_TOPOLOGY_H

#include "cpu/cores.h"
#include "os/cpuset.h"
#include "os/error.h"

#define MTP_MAX_CLUSTERS 8
#define MTP_CPU_SYSFS "/sys/devices/system/cpu"

/* The CPUs that have one identity. */
struct mtp_cluster {
    struct mtp_cpuset cpus;
    struct mtp_cpuset assumed; /* offline CPUs, which show no identity, and are probably of this kind */
    uint32_t midr;             /* 0 unless it is an Arm core */
    bool uncertain;            /* the kernel gave one identity for all CPUs, so some may be other cores */
    const struct mtp_core *core;
    char name[48]; /* "Cortex-A55" */
    char id[48];   /* the same on every boot: "0x412fd050", "GenuineIntel-6-142" */
};

struct mtp_topology {
    struct mtp_cpuset present;                     /* offline ones too */
    struct mtp_cluster clusters[MTP_MAX_CLUSTERS]; /* by their first CPU; at least one */
    size_t cluster_count;
};

int mtp_topology_read(struct mtp_topology *topology, struct mtp_error *err);
/* Refuses a set with a CPU that the device lacks, and makes an empty one all. */
int mtp_topology_select(const struct mtp_topology *topology, struct mtp_cpuset *cpus, struct mtp_error *err);
/* The cluster that has `cpu`, or is assumed to. NULL if there is no such CPU. */
const struct mtp_cluster *mtp_cluster_of(const struct mtp_topology *topology, int cpu);
/* That cluster's place in `clusters`, for a CPU that is present. */
size_t mtp_cluster_index(const struct mtp_topology *topology, int cpu);
/* "Cortex-A55 (CPUs 0-3) and Cortex-X1 (CPUs 6-7)", for a bit set of clusters. */
void mtp_name_clusters(const struct mtp_topology *topology, unsigned clusters, char *text, size_t size);
/* Whether an assumed CPU has come online, and has the cluster's identity. */
bool mtp_cluster_confirms(const struct mtp_cluster *cluster, int cpu);
/* The size of the largest of a CPU's caches in that range of levels, or 0 if the kernel shows none. */
uint64_t mtp_cache_bytes(int cpu, unsigned least_level, unsigned most_level);

/* The clusters that a /proc/cpuinfo shows, which may be none. Cuts up `text`. On x86, where one identity
 * holds for all, the first CPU's lines are enough. */
void mtp_topology_parse(struct mtp_topology *topology, char *text);

#endif
