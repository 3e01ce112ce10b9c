/* The `cpu` and `cpu-exit` rows: a counter set's counts as bytes. */
#ifndef MTP_SOURCES_CPU_TRAFFIC_H
#define MTP_SOURCES_CPU_TRAFFIC_H

#include "cpu/event_plan.h"
#include "sources/cpu/counter_set.h"

/* The traffic's events are the counter set's first event group. */
#define MTP_TRAFFIC_GROUP 0
#define MTP_MOST_TRAFFIC_EVENTS 3

enum mtp_cpu_row {
    MTP_CORE_ROW,
    MTP_EXIT_ROW,
    MTP_TRAFFIC_ROWS,
};

/* Something that holds for a core's figures, and so for the row whenever that core contributes. */
struct mtp_caveat {
    enum mtp_note_code code;
    unsigned on;
    char text[MTP_NOTE_SIZE];
    unsigned clusters; /* a bit set */
    bool standing;     /* it holds for every cluster */
    enum mtp_cpu_row row;
};

struct mtp_cluster_traffic {
    /* In the group's order: the `main_count` events of the `cpu` row, and then any refill event. */
    struct mtp_traffic_event events[MTP_MOST_TRAFFIC_EVENTS];
    size_t count, main_count;
    uint64_t counts[MTP_MOST_TRAFFIC_EVENTS]; /* scaled, as at the last read */
    size_t first_counter; /* where the width is unknown, the source's counters show the raw counts */
    bool stuck[MTP_TRAFFIC_ROWS];
};

struct mtp_traffic {
    const struct mtp_topology *topology;
    struct mtp_event_plans plans;
    struct mtp_cluster_traffic clusters[MTP_MAX_CLUSTERS];
    struct mtp_group_events by_cluster[MTP_MAX_CLUSTERS];
    bool has_exit_row;
    struct mtp_caveat caveats[16];
    size_t caveat_count;
    struct mtp_cpuset unconfirmed; /* assumed CPUs that have not shown their identity yet */
    struct mtp_direct_group *direct;

    /* Sums as at the last read. A rise in one of them is an incident. */
    uint64_t booked[MTP_TRAFFIC_ROWS][MTP_DIRECTIONS];
    uint64_t starved_ns, unconfirmed_counts;
    uint32_t outages, absences;
};

/* Adds the event group for the by_cluster. A `frugal` one takes as few descriptors as it can. */
int mtp_traffic_plan(struct mtp_traffic *traffic, struct mtp_counter_set *set,
                     const struct mtp_request *request, bool frugal, struct mtp_error *err);
/* Once the counter set is open: adds the rows, facts and direct groups. */
int mtp_traffic_open(struct mtp_traffic *traffic, const struct mtp_counter_set *set,
                     struct mtp_source *source, struct mtp_error *err);
void mtp_traffic_update(struct mtp_traffic *traffic, const struct mtp_counter_set *set,
                        struct mtp_source *source);
/* As a source's `glance`. */
bool mtp_traffic_read_fast(const struct mtp_traffic *traffic, struct mtp_counter_set *set,
                           struct mtp_source *source);
void mtp_traffic_close(struct mtp_traffic *traffic);

/* The row that one of a cluster's events feeds, and the bytes for each count of it: 0 if they are unknown. */
size_t mtp_traffic_row(const struct mtp_traffic *traffic, size_t cluster, size_t member);
double mtp_traffic_width(const struct mtp_traffic *traffic, size_t cluster, size_t member);
/* Adds `count` of one of a cluster's events to the bytes of the row that it belongs to. */
void mtp_traffic_add(const struct mtp_traffic *traffic, size_t cluster, size_t member, uint64_t count,
                     uint64_t bytes[MTP_TRAFFIC_ROWS][MTP_DIRECTIONS]);
/* Adds the doubts about one CPU group's share of a row. */
void mtp_traffic_doubt(const struct mtp_traffic *traffic, const struct mtp_cpu_group *cpu_group, size_t row,
                       uint8_t doubts[MTP_DIRECTIONS]);

/* In traffic_notes.c: the rows' methods and standing notes, and the caveats. */
void mtp_traffic_describe(struct mtp_traffic *traffic, struct mtp_source *source);

#endif
