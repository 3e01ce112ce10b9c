/* The short streaming passes before a run, for what no table or file says of a core. For use inside a trial.
 */
#ifndef MTP_SOURCES_CPU_PROBE_H
#define MTP_SOURCES_CPU_PROBE_H

#include "sources/cpu/recipe.h"

struct mtp_probe {
    uint8_t width; /* 0 if none was accepted */
    bool split;    /* reads and writes have events of their own */
    bool moved;
};

/* Each kind of Arm core is probed once in a process. False if its events could not be counted. */
bool mtp_probe_cluster(const struct mtp_cluster *cluster, bool user_only, int cpu, struct mtp_probe *probe);
/* Only whether the events of a `cpu` row move at all, which takes far less memory and time. */
enum mtp_motion mtp_probe_motion(const struct mtp_ingredient *ingredients, size_t count, int cpu);

#endif
