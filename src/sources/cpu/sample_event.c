#include "sources/cpu/sample_event.h"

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
    if (core->events == MTP_EVENTS_X86)
        *event = (struct mtp_sample_event){core->x86->name, core->x86->config, core->x86->config1};
    else if (core->events == MTP_EVENTS_L2)
        *event = (struct mtp_sample_event){"L2D_CACHE_REFILL", MTP_L2D_CACHE_REFILL};
    else if (core->events == MTP_EVENTS_SPLIT)
        *event = (struct mtp_sample_event){"BUS_ACCESS_RD", MTP_BUS_ACCESS_RD};
    else
        *event = (struct mtp_sample_event){"BUS_ACCESS", MTP_BUS_ACCESS};
    event->bytes_per_count = core->width ? core->width : USUAL_WIDTH;
    return true;
}
