#include "cpu/topology.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct mtp_topology topology;
    if (!text)
        return 0;
    mtp_topology_parse(&topology, text);
    /* A CPU in two clusters would be counted as either. */
    for (size_t i = 0; i < topology.cluster_count; i++)
        MTP_EACH_CPU (cpu, &topology.clusters[i].cpus)
            if (mtp_cluster_index(&topology, cpu) != i || !mtp_cpuset_has(&topology.present, cpu))
                abort();
    free(text);
    return 0;
}
