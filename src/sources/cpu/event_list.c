/* The CPU's part of `memtraffic list`. */
#include "cpu/access.h"
#include "cpu/core_pmu.h"
#include "cpu/event_plan.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/cpu/event_names.h"
#include "sources/cpu/events.h"

#include <errno.h>
#include <string.h>

struct listing {
    void (*emit)(const struct mtp_listed_event *event, void *user);
    void *user;
    char section[320];
    struct mtp_pmu pmu;
};

static void list_one(const struct listing *listing, const char *name, const char *detail)
{
    listing->emit(&(struct mtp_listed_event){listing->section, name, detail}, listing->user);
}

static int list_declared(const char *name, void *user)
{
    const struct listing *listing = user;
    char terms[160];
    if (!strchr(name, '.') &&
        !mtp_read_text(terms, sizeof terms, MTP_PMU_SYSFS "/%s/events/%s", listing->pmu.name, name))
        list_one(listing, name, terms);
    return 0;
}

static void list_traffic_event(const struct listing *listing, const struct mtp_traffic_event *event,
                               const char *use)
{
    char detail[96];
    snprintf(detail, sizeof detail, "r%llx, %s", (unsigned long long)event->perf.config, use);
    list_one(listing, event->name, detail);
}

static void list_cluster(struct listing *listing, const struct mtp_cluster *cluster)
{
    static const char *const uses[] = {"for the cpu row's reads", "for the cpu row's writes",
                                       "for the cpu row's total"};
    struct mtp_traffic_event events[2];
    size_t count = mtp_main_events(cluster->core, cluster->core->events, false, events);
    snprintf(listing->section, sizeof listing->section, "cpu %s %s", mtp_cpuset_list(&cluster->cpus).text,
             cluster->name);
    for (size_t i = 0; cluster->core->events != MTP_EVENTS_NONE && i < count; i++)
        list_traffic_event(listing, &events[i], uses[events[i].direction]);
    if (mtp_refill_event(cluster->core, false, events))
        list_traffic_event(listing, events, "for the cpu-exit row");
    if (mtp_core_pmu_of(mtp_cpuset_next(&cluster->cpus, 0), &listing->pmu))
        mtp_list_dir(list_declared, listing, MTP_PMU_SYSFS "/%s/events", listing->pmu.name);
}

static void list_arm(struct listing *listing)
{
    mtp_copy(listing->section, sizeof listing->section, "Arm's names; one that a core lacks counts 0");
    for (const struct mtp_event_name *row = mtp_arm_events; row->name; row++) {
        char code[16];
        snprintf(code, sizeof code, "r%x", (unsigned)row->config);
        list_one(listing, row->name, code);
    }
}

/* If we may not ask the kernel, an event is listed all the same. */
static void list_generic(struct listing *listing, const struct mtp_topology *topology, bool has_pmu)
{
    mtp_copy(listing->section, sizeof listing->section, "the kernel's names");
    for (const struct mtp_event_name *row = mtp_generic_events; row->name; row++) {
        struct mtp_cpu_event event = {row->type, .config = row->config};
        bool software = row->type == PERF_TYPE_SOFTWARE;
        if (!software && !has_pmu)
            continue;
        int fd = mtp_try_event(&event, &topology->clusters[0].cpus, MTP_TARGET_SELF);
        if (fd >= 0 || fd == -EACCES || fd == -EPERM)
            list_one(listing, row->name, software ? "software" : "hardware");
        mtp_close(&fd);
    }
}

int mtp_list_cpu_events(void (*emit)(const struct mtp_listed_event *event, void *user), void *user,
                        struct mtp_error *err)
{
    struct mtp_topology topology;
    struct listing listing = {emit, user};
    struct mtp_cpu_event any = {PERF_TYPE_RAW, .config = MTP_BUS_ACCESS};
    int rc = mtp_topology_read(&topology, err);
    if (rc)
        return rc;
    int fd = mtp_try_event(&any, &topology.present, MTP_TARGET_SELF);
    bool has_pmu = fd >= 0 || (fd != -ENOENT && !mtp_no_core_pmu());
    mtp_close(&fd);
    for (size_t i = 0; has_pmu && i < topology.cluster_count; i++)
        list_cluster(&listing, &topology.clusters[i]);
    if (has_pmu && topology.clusters[0].midr && topology.clusters[0].core->events != MTP_EVENTS_NONE)
        list_arm(&listing);
    list_generic(&listing, &topology, has_pmu);
    return 0;
}
