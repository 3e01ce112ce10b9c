#include "sources/cpu/cpu.h"

#include "os/clock.h"
#include "os/file.h"
#include "sources/cpu/access.h"
#include "sources/cpu/traffic.h"

#include <stdlib.h>

/* A CPU that comes back online is not counted until the next read. */
#define HOTPLUG_POLL_NS (100 * MTP_MILLISECOND)

struct cpu {
    struct mtp_topology topology;
    struct mtp_tally tally;
    struct mtp_traffic traffic;
};

static int check_access(const struct mtp_topology *topology, const struct mtp_cpuset *cpus,
                        enum mtp_target_kind target, bool *user_only, struct mtp_error *err)
{
    const struct mtp_cluster *cluster = &topology->clusters[0];
    struct mtp_ingredient ingredients[2];
    mtp_main_ingredients(cluster->core, cluster->core->events, false, ingredients);
    int fd = mtp_try_event(&ingredients[0].event, cpus, target);
    if (fd < 0)
        return mtp_explain_refusal(err, fd, target == MTP_TARGET_SYSTEM ? target : MTP_TARGET_SELF, true);
    mtp_close(&fd);
    *user_only = ingredients[0].event.exclude_kernel;
    if (cluster->core->events != MTP_EVENTS_NONE)
        return 0;
    mtp_fail(err, MTP_E_UNAVAILABLE, "no event for memory traffic is known on this CPU (%s)", cluster->id);
    return mtp_suggest(err, "count raw events with -e, or use --source model");
}

int mtp_cpu_survey(const struct mtp_topology *topology, const struct mtp_cpuset *cpus,
                   enum mtp_target_kind target, size_t reserved, unsigned flags, struct mtp_recipes *recipes,
                   struct mtp_error *err)
{
    *recipes = (struct mtp_recipes){0};
    MTP_EACH_CPU (cpu, cpus)
        recipes->of[mtp_cluster_of(topology, cpu) - topology->clusters].wanted = true;
    int rc = check_access(topology, cpus, target, &recipes->user_only, err);
    mtp_choose_recipes(topology, recipes, reserved, rc ? MTP_RECIPE_FROM_TABLE : flags);
    return rc;
}

static int open_tally(struct cpu *cpu, const struct mtp_request *request, bool frugal, struct mtp_error *err)
{
    int rc = request->traffic ? mtp_traffic_plan(&cpu->traffic, &cpu->tally, request, frugal, err) : 0;
    return rc ? rc : mtp_tally_open(&cpu->tally, request, err);
}

static int cpu_open(struct mtp_source *source, const struct mtp_request *asked, struct mtp_error *err)
{
    struct mtp_request request = *asked;
    struct cpu *cpu = source->state = calloc(1, sizeof *cpu);
    bool cpu_wide = request.target == MTP_TARGET_SYSTEM;
    if (!cpu)
        return mtp_fail_memory(err);
    cpu->tally.topology = cpu->traffic.topology = &cpu->topology;
    int rc = mtp_topology_read(&cpu->topology, err);
    if (rc == 0)
        rc = mtp_topology_select(&cpu->topology, &request.cpus, err);
    if (rc == 0 && request.traffic)
        rc = mtp_cpu_survey(&cpu->topology, &request.cpus, request.target, request.event_count,
                            cpu_wide ? MTP_RECIPE_CHECK_MOTION : 0, &cpu->traffic.recipes, err);
    if (rc == 0 && (rc = open_tally(cpu, &request, false, err)) == MTP_E_LIMIT) {
        mtp_tally_close(&cpu->tally);
        rc = open_tally(cpu, &request, true, err);
    }
    if (rc == 0 && request.traffic)
        rc = mtp_traffic_open(&cpu->traffic, &cpu->tally, source, err);
    if (cpu_wide)
        source->poll_ns = HOTPLUG_POLL_NS;
    return rc;
}

static int cpu_read(struct mtp_source *source, struct mtp_error *err)
{
    struct cpu *cpu = source->state;
    int rc = mtp_tally_read(&cpu->tally, err);
    if (source->row_count)
        mtp_traffic_update(&cpu->traffic, &cpu->tally, source);
    return rc;
}

static void cpu_close(struct mtp_source *source)
{
    struct cpu *cpu = source->state;
    if (!cpu)
        return;
    mtp_traffic_close(&cpu->traffic);
    mtp_tally_close(&cpu->tally);
    free(cpu);
}

const struct mtp_source_ops mtp_cpu_ops = {
    .name = "cpu",
    .engine = "cpu",
    .second_row = "cpu-exit",
    .open = cpu_open,
    .read = cpu_read,
    .close = cpu_close,
};
