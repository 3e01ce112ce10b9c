/* /proc/cpuinfo, the calibration file and event names. */
#include "sources/cpu/calibration.h"
#include "sources/cpu/event_names.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char one_core[] =
        "processor: 0\nCPU implementer: 0x41\nCPU variant: 2\nCPU part: 0xd05\nCPU revision: 0\n";
    char *cpuinfo = strndup((const char *)data, size);
    char *file = strndup((const char *)data, size);
    struct mtp_topology topology;
    struct mtp_calibration calibration;
    struct mtp_error err;
    if (cpuinfo && file) {
        mtp_nearest_event_name(file, true);
        mtp_topology_parse(&topology, cpuinfo);
        mtp_topology_parse(&topology, one_core);
        if (mtp_calibration_parse(file, &topology, "CPUs 0", &calibration, &err) == 0)
            mtp_width_label(calibration.cores[0].width);
    }
    free(cpuinfo);
    free(file);
    return 0;
}
