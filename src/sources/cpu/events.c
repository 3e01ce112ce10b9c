#include "sources/cpu/events.h"

#include "cpu/core_pmu.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/cpu/event_names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    NAME_SIZE = 256,
    LAST_ARM_CODE = 0xffff,
};

/* Cuts ":u", ":k" or, after a PMU's terms, "u" or "k" from the end of `name`. */
static int take_modes(char *name, struct mtp_cpu_event *modes, struct mtp_error *err)
{
    char *slash = strrchr(name, '/');
    char *suffix = slash ? slash + 1 : name + strcspn(name, ":");
    const char *letters = suffix + (*suffix == ':');
    if (letters[strspn(letters, "ukUK")] || (*suffix && !*letters))
        return mtp_fail(err, MTP_E_INVALID,
                        "'%s' in event %s is not a mode: use :u for user or :k for kernel", suffix, name);
    modes->exclude_user = *letters && !strpbrk(letters, "uU");
    modes->exclude_kernel = *letters && !strpbrk(letters, "kK");
    *suffix = '\0';
    return 0;
}

static bool parse_raw_code(const char *name, uint64_t *code)
{
    char number[NAME_SIZE + 2];
    if (name[0] != 'r' && name[0] != 'R')
        return false;
    snprintf(number, sizeof number, "0x%s", name + (strncasecmp(name + 1, "0x", 2) ? 1 : 3));
    return mtp_parse_u64(number, code);
}

/* simpleperf's names are Arm's with this in front. */
static const char *without_prefix(const char *name)
{
    return strncasecmp(name, "raw-", 4) == 0 || strncasecmp(name, "raw_", 4) == 0 ? name + 4 : name;
}

static int encode(const struct mtp_pmu *pmu, const char *terms, struct mtp_cpu_event *event,
                  struct mtp_error *err)
{
    struct mtp_pmu_event found = {0};
    int rc = mtp_pmu_event(pmu, terms, &found, err);
    *event = (struct mtp_cpu_event){pmu->type, .config = found.config[0], found.config[1], found.config[2]};
    return rc;
}

/* Files under events/ are in lower case. */
static bool find_in_sysfs(const struct mtp_cluster *cluster, const char *name, struct mtp_cpu_event *event)
{
    char lower[NAME_SIZE] = "";
    struct mtp_pmu pmu;
    struct mtp_error ignored;
    for (size_t i = 0; name[i]; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    return mtp_core_pmu_of(mtp_cpuset_next(&cluster->cpus, 0), &pmu) && lower[0] && lower[0] != '.' &&
           mtp_exists(MTP_PMU_SYSFS "/%s/events/%s", pmu.name, lower) &&
           encode(&pmu, lower, event, &ignored) == 0;
}

static bool find_on_cluster(const struct mtp_cluster *cluster, const char *name, struct mtp_cpu_event *event)
{
    const struct mtp_event_name *row = mtp_find_event_name(mtp_generic_events, name);
    const struct mtp_x86_event *x86 = cluster->core->x86;
    if (!row && cluster->midr && cluster->core->events != MTP_EVENTS_NONE)
        row = mtp_find_event_name(mtp_arm_events, without_prefix(name));
    *event = (struct mtp_cpu_event){row ? row->type : PERF_TYPE_RAW, .config = row ? row->config : 0};
    /* Arm's driver would drop the upper bits, and count another event. */
    if (row || parse_raw_code(name, &event->config))
        return row || !cluster->midr || event->config <= LAST_ARM_CODE;
    if (x86 && mtp_same_event_name(x86->name, name)) {
        *event = (struct mtp_cpu_event){PERF_TYPE_RAW, .config = x86->config, .config1 = x86->config1};
        return true;
    }
    return find_in_sysfs(cluster, without_prefix(name), event);
}

static int find_by_name(const struct mtp_topology *topology, const char *name, struct mtp_found_event *found,
                        struct mtp_error *err)
{
    struct mtp_cpuset wanted = found->cpus;
    found->cpus = (struct mtp_cpuset){0};
    for (size_t i = 0; i < topology->cluster_count; i++) {
        if (!find_on_cluster(&topology->clusters[i], name, &found->by_cluster[i]))
            continue;
        MTP_EACH_CPU (cpu, &wanted)
            if (mtp_cluster_of(topology, cpu) == &topology->clusters[i])
                mtp_cpuset_add(&found->cpus, cpu);
    }
    if (mtp_cpuset_count(&found->cpus))
        return 0;
    bool arm = topology->clusters[0].midr && topology->clusters[0].core->events != MTP_EVENTS_NONE;
    const char *nearest = mtp_nearest_event_name(without_prefix(name), arm);
    if (!arm && mtp_find_event_name(mtp_arm_events, without_prefix(name)))
        mtp_fail(err, MTP_E_INVALID, "%s is an event of Arm cores, and this is not one", name);
    else
        mtp_fail(err, MTP_E_INVALID, "there is no event '%s' on CPUs %s", name,
                 mtp_cpuset_list(&wanted).text);
    return nearest ? mtp_suggest(err, "did you mean %s? 'memtraffic list' shows them all", nearest)
                   : mtp_suggest(err, "'memtraffic list' shows the events; a raw code is written like r60");
}

/* "pmu/terms/", which is cut up. */
static int find_by_terms(const struct mtp_topology *topology, char *name, struct mtp_found_event *found,
                         struct mtp_error *err)
{
    char *terms = strchr(name, '/');
    char *end = strrchr(name, '/');
    struct mtp_pmu pmu;
    if (terms == end || terms == name)
        return mtp_fail(err, MTP_E_INVALID, "event %s is not of the form PMU/TERMS/", name);
    *terms++ = *end = '\0';
    int rc = mtp_pmu_read(name, &pmu);
    if (rc)
        mtp_fail_errno(err, rc, "cannot read PMU %s in " MTP_PMU_SYSFS, name);
    if (rc || encode(&pmu, terms, &found->by_cluster[0], err))
        return err->code = MTP_E_INVALID;
    for (size_t i = 1; i < topology->cluster_count; i++)
        found->by_cluster[i] = found->by_cluster[0];
    found->uncore = pmu.uncore;
    if (pmu.uncore) {
        found->cpus = pmu.cpus;
        return mtp_topology_select(topology, &found->cpus, err);
    }
    for (size_t i = 0; mtp_cpuset_count(&pmu.cpus) && i < MTP_COUNT(pmu.cpus.words); i++)
        found->cpus.words[i] &= pmu.cpus.words[i];
    if (mtp_cpuset_count(&found->cpus) == 0)
        return mtp_fail(err, MTP_E_INVALID, "PMU %s covers only CPUs %s", name,
                        mtp_cpuset_list(&pmu.cpus).text);
    return 0;
}

int mtp_find_cpu_event(const struct mtp_topology *topology, const char *name, struct mtp_found_event *found,
                       struct mtp_error *err)
{
    char bare[NAME_SIZE];
    struct mtp_cpu_event modes = {0};
    if (strlen(name) >= sizeof bare)
        return mtp_fail(err, MTP_E_INVALID, "an event's name has at most %d bytes", NAME_SIZE - 1);
    mtp_copy(bare, sizeof bare, name);
    int rc = take_modes(bare, &modes, err);
    if (rc == 0)
        rc = strchr(bare, '/') ? find_by_terms(topology, bare, found, err)
                               : find_by_name(topology, bare, found, err);
    for (size_t i = 0; i < topology->cluster_count; i++) {
        found->by_cluster[i].exclude_user = modes.exclude_user;
        found->by_cluster[i].exclude_kernel = modes.exclude_kernel;
    }
    return rc;
}
