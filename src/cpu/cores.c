#include "cpu/cores.h"

#include <string.h>

/* Where a core's list of events is from. A vendor's core that is built on one of Arm's has that core's. */
#define ARM_DATA "ARM-software/data, pmu/"
#define GATOR "ARM-software/gator, daemon/"
#define BWPROBE "seonjunn/android-bwprobe, docs/pmu.md"
#define NAME_ONLY "none; the name is from pytorch/cpuinfo"
#define LINUX_PERF "Linux, tools/perf/pmu-events/arch/x86"

/* Where a width is from. The Pixel runs also show how far their cores' refill events can be trusted. */
#define LINE "the size of a cache line"
#define PIXELS "lmbench on Pixel 3, 4 and 4a, in misakisuna705/AOSP"
#define A720_BOARD "published counts from one board: 30.4 to 31.9 streamed bytes each"
#define AWS "caps/bus_width on AWS C9g"

#define APPLE 0x61

#define UNDOCUMENTED MTP_EVENTS_UNDOCUMENTED
#define SPLIT MTP_EVENTS_SPLIT
#define COMBINED MTP_EVENTS_COMBINED
#define L2 MTP_EVENTS_L2
#define L3 MTP_L3D_CACHE_REFILL
#define L3_RD MTP_L3D_CACHE_REFILL_RD
#define UNCHECKED MTP_REFILL_UNCHECKED
#define EXACT MTP_REFILL_EXACT
#define LOW MTP_REFILL_LOW
#define HIGH MTP_REFILL_HIGH

static const struct mtp_core arm_cores[] = {
    {0x41, 0xc07, "Cortex-A7", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x41, 0xc0f, "Cortex-A15", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x41, 0xd01, "Cortex-A32", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x41, 0xd02, "Cortex-A34", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x41, 0xd04, "Cortex-A35", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x41, 0xd03, "Cortex-A53", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x41, 0xd08, "Cortex-A72", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x41, 0xd07, "Cortex-A57", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x41, 0xd09, "Cortex-A73", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x41, 0xd05, "Cortex-A55", SPLIT, 16, L3, LOW, ARM_DATA, PIXELS},
    {0x41, 0xd06, "Cortex-A65", SPLIT, 0, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd43, "Cortex-A65AE", SPLIT, 0, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd0a, "Cortex-A75", SPLIT, 16, L3, HIGH, ARM_DATA},
    {0x41, 0xd0b, "Cortex-A76", SPLIT, 16, L3, EXACT, ARM_DATA, PIXELS},
    {0x41, 0xd0e, "Cortex-A76AE", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd0d, "Cortex-A77", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd41, "Cortex-A78", SPLIT, 32, L3, LOW, ARM_DATA},
    {0x41, 0xd42, "Cortex-A78AE", SPLIT, 32, L3, LOW, ARM_DATA},
    {0x41, 0xd4b, "Cortex-A78C", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd44, "Cortex-X1", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd4c, "Cortex-X1C", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd46, "Cortex-A510", SPLIT, 32, L3_RD, UNCHECKED, ARM_DATA, .in_complex = true},
    {0x41, 0xd80, "Cortex-A520", SPLIT, 32, L3_RD, UNCHECKED, ARM_DATA, .in_complex = true},
    {0x41, 0xd88, "Cortex-A520AE", SPLIT, 32, L3_RD, UNCHECKED, ARM_DATA, .in_complex = true},
    {0x41, 0xd47, "Cortex-A710", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd48, "Cortex-X2", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd4e, "Cortex-X3", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd4d, "Cortex-A715", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd81, "Cortex-A720", SPLIT, 32, L3, UNCHECKED, ARM_DATA, A720_BOARD},
    {0x41, 0xd89, "Cortex-A720AE", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd82, "Cortex-X4", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd87, "Cortex-A725", SPLIT, 32, L3, UNCHECKED, GATOR},
    {0x41, 0xd85, "Cortex-X925", SPLIT, 32, L3, UNCHECKED, GATOR},
    {0x41, 0xd8f, "Cortex-A320", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
    {0x41, 0xd8a, "C1-Nano", SPLIT, 32, L3, UNCHECKED, GATOR, .in_complex = true},
    {0x41, 0xd8b, "C1-Pro", SPLIT, 32, L3, UNCHECKED, GATOR},
    {0x41, 0xd90, "C1-Premium", SPLIT, 32, L3, UNCHECKED, GATOR},
    {0x41, 0xd8c, "C1-Ultra", SPLIT, 32, L3, UNCHECKED, GATOR},
    {0x41, 0xd4a, "Neoverse-E1", SPLIT, 0, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd0c, "Neoverse-N1", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd40, "Neoverse-V1", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd49, "Neoverse-N2", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd4f, "Neoverse-V2", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd8e, "Neoverse-N3", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x41, 0xd83, "Neoverse-V3AE", SPLIT, 32, 0, UNCHECKED, ARM_DATA},
    {0x41, 0xd84, "Neoverse-V3", SPLIT, 32, 0, UNCHECKED, ARM_DATA, AWS},
    {0x6d, 0xd49, "Neoverse-N2 (Microsoft)", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x48, 0xd40, "Kirin 980 big/middle", SPLIT, 32, L3, UNCHECKED, ARM_DATA},
    {0x48, 0xd01, "TaiShan V110", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
    {0x51, 0x201, "Kryo Silver (821)", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
    {0x51, 0x211, "Kryo Silver (820)", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
    {0x51, 0x205, "Kryo Gold (820/821)", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
    {0x51, 0x800, "Kryo 2xx Gold", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x51, 0x801, "Kryo 2xx Silver", L2, 64, 0, UNCHECKED, ARM_DATA, LINE},
    {0x51, 0x802, "Kryo 3xx Gold", SPLIT, 16, L3, HIGH, ARM_DATA, PIXELS},
    {0x51, 0x803, "Kryo 3xx Silver", SPLIT, 16, L3, LOW, ARM_DATA, PIXELS},
    {0x51, 0x804, "Kryo 4xx Gold", SPLIT, 16, L3, EXACT, ARM_DATA, PIXELS},
    {0x51, 0x805, "Kryo 4xx/5xx Silver", SPLIT, 16, L3, LOW, ARM_DATA, PIXELS},
    {0x51, 0x001, "Oryon", UNDOCUMENTED, 32, 0, UNCHECKED, BWPROBE},
    {0x51, 0x002, "Oryon (third generation)", UNDOCUMENTED, 32, 0, UNCHECKED, NAME_ONLY},
    {0x53, 0x001, "Exynos M1/M2", COMBINED, 0, 0, UNCHECKED, GATOR},
    {0x53, 0x002, "Exynos M3", COMBINED, 0, L3, UNCHECKED, GATOR},
    {0x53, 0x003, "Exynos M4", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
    {0x53, 0x004, "Exynos M5", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
    {0x4e, 0x000, "Denver", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
    {0x4e, 0x003, "Denver 2", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
    {0x4e, 0x004, "Carmel", UNDOCUMENTED, 0, 0, UNCHECKED, NAME_ONLY},
};

const struct mtp_core *mtp_arm_core(uint32_t midr)
{
    static const struct mtp_core unlisted = {.events = UNDOCUMENTED};
    /* Its PMU is not Arm's, and gives the same codes other meanings (Linux, drivers/perf/apple_m1_cpu_pmu.c).
     */
    static const struct mtp_core apple = {.name = "Apple", .events = MTP_EVENTS_NONE};
    for (size_t i = 0; i < MTP_COUNT(arm_cores); i++)
        if (arm_cores[i].implementer == midr >> 24 && arm_cores[i].part == (midr >> 4 & 0xfff))
            return &arm_cores[i];
    return midr >> 24 == APPLE ? &apple : &unlisted;
}

static const struct mtp_x86_event llc_misses = {"LONGEST_LAT_CACHE.MISS", 0x412e, 0, "prefetches into L3"};
static const struct mtp_x86_event dram_reads = {"OCR.READS_TO_CORE.DRAM", 0x012a, 0x73c004477,
                                                "prefetches into L3"};
static const struct mtp_x86_event dram_fills = {"LS_ANY_FILLS_FROM_SYS", 0x4844, 0, "prefetches into L2"};

#define X86(core_name, event)                                                                                \
    {                                                                                                        \
        0, 0, core_name, MTP_EVENTS_X86, MTP_LINE_BYTES, 0, UNCHECKED, LINUX_PERF, LINE, event               \
    }

/* The first match counts. A family or model of 0 matches any. */
static const struct {
    const char *vendor;
    unsigned family, model;
    struct mtp_core core;
} x86_cores[] = {
    {"GenuineIntel", 6, 0x8f, X86("Intel Sapphire Rapids", &dram_reads)},
    {"GenuineIntel", 0, 0, X86("Intel", &llc_misses)},
    {"AuthenticAMD", 0x19, 0, X86("AMD Zen 3 or 4", &dram_fills)},
    {"AuthenticAMD", 0x1a, 0, X86("AMD Zen 5", &dram_fills)},
};

const struct mtp_core *mtp_x86_core(const char *vendor, unsigned family, unsigned model)
{
    static const struct mtp_core unlisted = {.events = MTP_EVENTS_NONE};
    for (size_t i = 0; i < MTP_COUNT(x86_cores); i++)
        if (!strcmp(x86_cores[i].vendor, vendor) && (!x86_cores[i].family || x86_cores[i].family == family) &&
            (!x86_cores[i].model || x86_cores[i].model == model))
            return &x86_cores[i].core;
    return &unlisted;
}
