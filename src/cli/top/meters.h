/* The lines of top's table: one for each row of the session, and one for each of its clusters. */
#ifndef MTP_CLI_TOP_METERS_H
#define MTP_CLI_TOP_METERS_H

#include "core/session.h"

#define MAX_METERS 32
#define METER_HISTORY 192

struct amounts {
    uint64_t bytes[MTP_DIRECTIONS];
    uint8_t doubts[MTP_DIRECTIONS];
};

struct meter {
    size_t row;
    char cluster[48]; /* the core type, or "" for the whole row */
    char label[80];
    struct amounts per_second; /* over the last interval */
    struct amounts moved;      /* since the start */
    struct amounts peak;       /* the interval with the highest total */
    struct {
        uint64_t rate;
        bool known;
    } history[METER_HISTORY]; /* of the total, or of reads if there is none; newest first */
    size_t history_count;
};

struct meters {
    struct meter items[MAX_METERS];
    size_t count;
};

/* Lays the table out for a session that has been sampled, with no rates yet. */
void meters_init(struct meters *meters, struct mtp_session *session);
/* Takes the session's lap as the next interval. */
void meters_add_interval(struct meters *meters, struct mtp_session *session);
/* Also adds the clusters that have turned up. */
void meters_update_totals(struct meters *meters, struct mtp_session *session);
/* False for a lone cluster, which would only repeat its row. */
bool meters_shows(const struct meters *meters, const struct meter *meter);

#endif
