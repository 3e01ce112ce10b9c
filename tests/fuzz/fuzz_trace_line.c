#include "os/tracefs.h"
#include "sources/bwmon/report.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = strndup((const char *)data, size);
    struct mtp_trace_event event;
    struct mtp_bwmon_report report;
    if (line && mtp_trace_parse_line(line, "bw_hwmon_meas", &event) && event.fields)
        mtp_bwmon_parse(event.fields, &report);
    if (line)
        mtp_trace_parse_now(line, &event.time_ns);
    free(line);
    return 0;
}
