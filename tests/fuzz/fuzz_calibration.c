#include "cpu/calibration.h"

#include <stdlib.h>
#include <string.h>

#define CHIP "CPUs 0"

/* With an offline CPU, a file may describe a core that is not there. */
static struct mtp_topology one_core(bool offline_cpu)
{
    struct mtp_topology topology = {.clusters[0] = {.core = mtp_arm_core(0x412fd050), .id = "0x412fd050"},
                                    .cluster_count = 1};
    mtp_cpuset_add(&topology.clusters[0].assumed, offline_cpu ? 1 : -1);
    return topology;
}

/* Whatever is accepted can be saved and read again. */
static void parse(const uint8_t *data, size_t size, bool offline_cpu)
{
    struct mtp_topology topology = one_core(offline_cpu);
    struct mtp_calibration calibration;
    struct mtp_error err;
    char *text = strndup((const char *)data, size);
    if (text && mtp_calibration_parse(text, &topology, CHIP, &calibration, &err) == 0) {
        char saved[MTP_CALIBRATION_SIZE];
        mtp_calibration_format(saved, sizeof saved, &topology, CHIP, &calibration);
        if (mtp_calibration_parse(saved, &topology, CHIP, &calibration, &err))
            abort();
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse(data, size, false);
    parse(data, size, true);
    return 0;
}
