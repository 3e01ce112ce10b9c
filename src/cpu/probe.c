#include "cpu/probe.h"

#include "cpu/access.h"
#include "cpu/trial.h"
#include "os/file.h"

/* `event` comes with the mode that is wanted, and goes with the one that is allowed. */
static int check_access(const struct mtp_topology *topology, const struct mtp_cpuset *cpus,
                        enum mtp_target_kind target, struct mtp_cpu_event *event, struct mtp_error *err)
{
    const struct mtp_core *core = topology->clusters[0].core;
    struct mtp_traffic_event events[2];
    mtp_main_events(core, core->events, event->exclude_kernel, events);
    *event = events[0].perf;
    int fd = mtp_try_event(event, cpus, target);
    if (fd < 0)
        return mtp_explain_refusal(err, fd, target == MTP_TARGET_SYSTEM ? target : MTP_TARGET_SELF, true);
    mtp_close(&fd);
    return 0;
}

int mtp_cpu_probe(const struct mtp_topology *topology, const struct mtp_cpuset *cpus,
                  enum mtp_target_kind target, size_t reserved, unsigned flags, struct mtp_event_plans *plans,
                  struct mtp_error *err)
{
    bool asked_user_only = flags & MTP_PLAN_USER_ONLY;
    struct mtp_cpu_event event = {.exclude_kernel = asked_user_only};
    int rc = check_access(topology, cpus, target, &event, err);
    if (rc == 0 && topology->clusters[0].core->events == MTP_EVENTS_NONE) {
        mtp_fail(err, MTP_E_UNAVAILABLE, "no event for memory traffic is known on this CPU (%s)",
                 topology->clusters[0].id);
        rc = mtp_suggest(err, "count raw events with -e, or use --source model");
    }
    *plans = (struct mtp_event_plans){.user_only = event.exclude_kernel,
                                      .kernel_refused = rc == 0 && event.exclude_kernel && !asked_user_only};
    MTP_EACH_CPU (cpu, cpus)
        plans->of[mtp_cluster_index(topology, cpu)].wanted = true;
    mtp_choose_event_plans(topology, plans, reserved, rc ? MTP_PLAN_NO_TRIAL : flags);
    return rc;
}

struct census {
    struct mtp_cpu_event event;
    int *free;
};

static void count_free(size_t cluster, int cpu, void *user)
{
    const struct census *census = user;
    int *count = &census->free[cluster];
    for (*count = 0; mtp_counters_are_free(&census->event, (size_t)*count + 1, cpu);)
        ++*count;
}

int mtp_count_free_counters(const struct mtp_topology *topology, int free[MTP_MAX_CLUSTERS],
                            struct mtp_error *err)
{
    struct census census = {.free = free};
    for (size_t i = 0; i < MTP_MAX_CLUSTERS; i++)
        free[i] = -1;
    int rc = check_access(topology, &topology->present, MTP_TARGET_SELF, &census.event, err);
    if (rc == 0)
        mtp_run_trials(topology, ~0U, count_free, &census);
    return rc;
}
