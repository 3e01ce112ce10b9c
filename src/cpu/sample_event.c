#include "cpu/sample_event.h"

#include "cpu/event_plan.h"

enum {
    USUAL_WIDTH = 32
};

/* These are the read events of the `cpu` row, so that samples divide up the figure that it shows. */
bool mtp_cpu_sample_event(const struct mtp_topology *topology, int cpu, struct mtp_sample_event *event)
{
    const struct mtp_cluster *cluster = mtp_cluster_of(topology, cpu);
    if (!cluster || cluster->core->events == MTP_EVENTS_NONE)
        return false;
    const struct mtp_core *core = cluster->core;
    struct mtp_traffic_event events[2];
    mtp_main_events(core, core->events, false, events);
    *event = (struct mtp_sample_event){events[0].name, events[0].perf.config, events[0].perf.config1,
                                       core->width ? core->width : USUAL_WIDTH};
    return true;
}
