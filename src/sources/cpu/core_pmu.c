#include "sources/cpu/core_pmu.h"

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
    struct mtp_core_pmu *pmu;
};

static int match_cpu(const char *name, void *user)
{
    const struct search *search = user;
    char path[320];
    snprintf(path, sizeof path, MTP_CORE_PMU_SYSFS "/%s/cpus", name);
    mtp_copy(search->pmu->name, sizeof search->pmu->name, name);
    search->pmu->cpus = (struct mtp_cpuset){0};
    if (!strcmp(name, "cpu"))
        return FOUND;
    bool covers =
        !mtp_cpuset_read(&search->pmu->cpus, path) && mtp_cpuset_has(&search->pmu->cpus, search->cpu);
    return covers ? FOUND : 0;
}

bool mtp_core_pmu_of(int cpu, struct mtp_core_pmu *pmu)
{
    struct search search = {cpu, pmu};
    return mtp_list_dir(match_cpu, &search, MTP_CORE_PMU_SYSFS) == FOUND;
}

static int match_any(const char *name, void *user)
{
    (void)user;
    return is_named_like_a_core_pmu(name) || mtp_exists(MTP_CORE_PMU_SYSFS "/%s/cpus", name) ? FOUND : 0;
}

bool mtp_no_core_pmu(void)
{
    return mtp_list_dir(match_any, NULL, MTP_CORE_PMU_SYSFS) == 0;
}

unsigned mtp_declared_bus_width(const struct mtp_cluster *cluster)
{
    struct mtp_core_pmu pmu;
    uint64_t width;
    if (!mtp_core_pmu_of(mtp_cpuset_next(&cluster->cpus, 0), &pmu))
        return 0;
    MTP_EACH_CPU (cpu, &pmu.cpus)
        if (!mtp_cpuset_has(&cluster->cpus, cpu) && !mtp_cpuset_has(&cluster->assumed, cpu))
            return 0;
    if (mtp_read_u64(&width, MTP_CORE_PMU_SYSFS "/%s/caps/bus_width", pmu.name))
        return 0;
    return width >= 4 && width <= WIDEST_BUS && !(width & (width - 1)) ? (unsigned)width : 0;
}
