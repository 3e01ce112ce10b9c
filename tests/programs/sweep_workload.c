/* Two "token" regions, with traffic on every CPU, the GPU and the NPU inside and outside them. Exits with 3.
 */
#include "memtraffic.h"
#include "play.h"

#include <unistd.h>

static void play_everywhere(uint64_t unit)
{
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
        play_cpu(cpu, unit * (uint64_t)(cpu + 2), unit);
    struct play_request in_kernel = {.read_bytes = unit, .cpu = PLAY_CURRENT_CPU, .kernel_mode = 1};
    play(&in_kernel);
    play_on(PLAY_GPU, 5 * unit, 3 * unit);
    play_on(PLAY_NPU, 7 * unit, 2 * unit);
}

int main(void)
{
    /* Four equal parts, so each token is a quarter of the whole. */
    const uint64_t unit = 16 << 20;
    play_everywhere(unit);
    for (int token = 0; token < 2; token++) {
        mtp_region_begin("token");
        play_everywhere(unit);
        mtp_region_end("token");
    }
    play_everywhere(unit);
    return 3;
}
