/* CPU events by the names that people type. */
#ifndef MTP_SOURCES_CPU_EVENTS_H
#define MTP_SOURCES_CPU_EVENTS_H

#include "cpu/group.h"
#include "cpu/topology.h"
#include "sources/source.h"

struct mtp_found_event {
    struct mtp_cpuset cpus; /* in: where it is wanted; out: those of them that have it */
    struct mtp_cpu_event by_cluster[MTP_MAX_CLUSTERS];
    bool uncore; /* then `cpus` are those that its PMU must be opened on */
};

/* Fails with MTP_E_INVALID, and the nearest name if there is one. */
int mtp_find_cpu_event(const struct mtp_topology *topology, const char *name, struct mtp_found_event *found,
                       struct mtp_error *err);
/* The source's `list`. */
int mtp_list_cpu_events(void (*emit)(const struct mtp_listed_event *event, void *user), void *user,
                        struct mtp_error *err);

#endif
