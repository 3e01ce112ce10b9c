/* What -e takes for the CPU. Apart from the other parsers, since the search for a near name is slow. */
#include "sources/cpu/events.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint32_t midr = 0x412fd050;
    struct mtp_topology topology = {.clusters[0] = {.midr = midr, .core = mtp_arm_core(midr)},
                                    .cluster_count = 1};
    mtp_cpuset_add(&topology.present, 0);
    topology.clusters[0].cpus = topology.present;
    struct mtp_found_event found = {.cpus = topology.present};
    struct mtp_error err;
    char *name = strndup((const char *)data, size);
    if (name)
        mtp_find_cpu_event(&topology, name, &found, &err);
    free(name);
    return 0;
}
