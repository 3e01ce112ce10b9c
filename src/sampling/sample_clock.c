#include "sampling/sample_clock.h"

#include "os/clock.h"
#include "os/file.h"

#include <stdlib.h>
#include <string.h>

/* A time namespace shifts the clocks that we read, but not the one that stamps samples. */
static int64_t namespace_offset(void)
{
    char offsets[256];
    if (mtp_read_text(offsets, sizeof offsets, "/proc/self/timens_offsets"))
        return 0;
    char *at = strstr(offsets, "monotonic");
    if (!at)
        return 0;
    int64_t seconds = strtoll(at + strlen("monotonic"), &at, 10);
    return seconds * (int64_t)MTP_SECOND + strtoll(at, NULL, 10);
}

/* The gap between our two clocks only grows, and each estimate is at most the truth, however long we are kept
 * off the CPU between the readings. The best so far is then right to within the time that one reading takes.
 */
uint64_t sample_clock_gap(struct sample_clock *clock)
{
    if (!clock->started)
        *clock = (struct sample_clock){true, namespace_offset(), INT64_MIN};
    for (int i = 0; i < 3; i++) {
        uint64_t boot_ns = mtp_now_ns();
        int64_t gap_ns = (int64_t)(boot_ns - mtp_clock_ns(CLOCK_MONOTONIC));
        clock->suspended_ns = MTP_MAX(clock->suspended_ns, gap_ns);
    }
    return (uint64_t)clock->suspended_ns + (uint64_t)clock->namespace_ns;
}
