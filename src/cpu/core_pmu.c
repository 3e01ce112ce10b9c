#include "cpu/core_pmu.h"

#include "os/file.h"
#include "os/text.h"

#include <string.h>

enum {
    FOUND = 1,
    WIDEST_BUS = 2048,
};

static bool is_named_like_a_core_pmu(const char *name)
{
    static const char *const prefixes[] = {"armv", "ARMv", "cpu", "apple_", "qcom_kryo"};
    for (size_t i = 0; i < MTP_COUNT(prefixes); i++)
        if (mtp_starts_with(name, prefixes[i]))
            return true;
    return false;
}

struct search {
    int cpu;
    struct mtp_pmu *pmu;
};

static int match_cpu(const char *name, void *user)
{
    const struct search *search = user;
    struct mtp_pmu *pmu = search->pmu;
    if (!is_named_like_a_core_pmu(name) || mtp_pmu_read(name, pmu) || pmu->uncore)
        return 0;
    return mtp_cpuset_count(&pmu->cpus) == 0 || mtp_cpuset_has(&pmu->cpus, search->cpu) ? FOUND : 0;
}

bool mtp_core_pmu_of(int cpu, struct mtp_pmu *pmu)
{
    struct search search = {cpu, pmu};
    return mtp_list_dir(match_cpu, &search, MTP_PMU_SYSFS) == FOUND;
}

static int match_any(const char *name, void *user)
{
    (void)user;
    return is_named_like_a_core_pmu(name) || mtp_exists(MTP_PMU_SYSFS "/%s/cpus", name) ? FOUND : 0;
}

bool mtp_no_core_pmu(void)
{
    return mtp_list_dir(match_any, NULL, MTP_PMU_SYSFS) == 0;
}

unsigned mtp_declared_bus_width(const struct mtp_topology *topology, const struct mtp_cluster *cluster)
{
    struct mtp_pmu pmu;
    uint64_t width;
    if (!mtp_core_pmu_of(mtp_cpuset_next(&cluster->cpus, 0), &pmu))
        return 0;
    const struct mtp_cpuset *covered = mtp_cpuset_count(&pmu.cpus) ? &pmu.cpus : &topology->present;
    MTP_EACH_CPU (cpu, covered)
        if (!mtp_cpuset_has(&cluster->cpus, cpu) && !mtp_cpuset_has(&cluster->assumed, cpu))
            return 0;
    if (mtp_read_u64(&width, MTP_PMU_SYSFS "/%s/caps/bus_width", pmu.name))
        return 0;
    return width >= 4 && width <= WIDEST_BUS && !(width & (width - 1)) ? (unsigned)width : 0;
}
