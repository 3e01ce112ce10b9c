/* The events of -e: their event groups in the counter set, and their counters in the source. */
#ifndef MTP_SOURCES_CPU_RAW_H
#define MTP_SOURCES_CPU_RAW_H

#include "sources/cpu/counter_set.h"

struct mtp_raw_event_group {
    struct mtp_group_events by_cluster[MTP_MAX_CLUSTERS];
    struct mtp_cpuset cpus;
    size_t count;
    unsigned group;
    char name[160];
};

struct mtp_raw_event {
    size_t event_group, member;
    const char *unit;
    const char *kernel_refusal; /* a note, if kernel mode had to be left out */
    bool any_code_opens;
};

/* The CPU groups that one counter adds up. */
struct mtp_raw_counter {
    size_t event;
    size_t first_task, task_count;
    size_t first_cpu_group, cpu_group_count;
};

struct mtp_raw {
    struct mtp_raw_event_group *event_groups;
    size_t event_group_count, first_event_group;
    struct mtp_raw_event *events;
    size_t event_count;
    size_t hardware_count;            /* the most counters that they need on any one CPU */
    struct mtp_raw_counter *counters; /* the source's first counters */
    size_t counter_count;
    bool threads_merged;
};

/* Looks up the request's events, and checks that each can be opened. */
int mtp_raw_plan(struct mtp_raw *raw, const struct mtp_topology *topology, const struct mtp_request *request,
                 struct mtp_error *err);
int mtp_raw_add_event_groups(struct mtp_raw *raw, struct mtp_counter_set *set, struct mtp_error *err);
/* Once the counter set is open. */
int mtp_raw_open(struct mtp_raw *raw, const struct mtp_counter_set *set, const struct mtp_request *request,
                 struct mtp_source *source, struct mtp_error *err);
void mtp_raw_update(const struct mtp_raw *raw, const struct mtp_counter_set *set, struct mtp_source *source);
void mtp_raw_close(struct mtp_raw *raw);

#endif
