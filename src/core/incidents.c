#include "core/incidents.h"

#include "sources/history.h"

#include <string.h>

/* There are more places than notes, so some note has two. */
static void join_oldest_pair(struct mtp_incident_log *log)
{
    for (size_t second = 1; second < log->count; second++) {
        for (size_t first = 0; first < second; first++) {
            if (log->spans[first].code != log->spans[second].code)
                continue;
            log->spans[second].from_ns = MTP_MIN(log->spans[first].from_ns, log->spans[second].from_ns);
            memmove(&log->spans[first], &log->spans[first + 1],
                    (--log->count - first) * sizeof log->spans[0]);
            return;
        }
    }
}

static void add(struct mtp_incident_log *log, struct mtp_incident incident)
{
    log->latest_ns = incident.to_ns;
    size_t at = log->count;
    while (at > 0 && log->spans[at - 1].code != incident.code)
        at--;
    if (at > 0 && log->spans[at - 1].to_ns >= incident.from_ns) {
        log->spans[at - 1].to_ns = incident.to_ns;
        return;
    }
    if (log->count == MTP_COUNT(log->spans))
        join_oldest_pair(log);
    if (log->count < MTP_COUNT(log->spans))
        log->spans[log->count++] = incident;
}

void mtp_incident_log_update(struct mtp_incident_log *log, const struct mtp_row *row, uint64_t from_ns,
                             uint64_t to_ns)
{
    const struct mtp_totals *totals = &row->totals;
    /* A late row's incident concerns the data that came with it. */
    if (row->history) {
        from_ns = MTP_MIN(from_ns, log->delivered_ns);
        log->delivered_ns = mtp_history_end(row->history);
    }
    for (size_t i = 0; i < row->note_count; i++)
        if (totals->incidents[i] != log->logged.incidents[i])
            add(log, (struct mtp_incident){row->notes[i].code, from_ns, to_ns});
    if (mtp_rise(log->logged.due_ns, totals->due_ns) > mtp_rise(log->logged.counted_ns, totals->counted_ns))
        add(log, (struct mtp_incident){MTP_NOTE_MULTIPLEXED, from_ns, to_ns});
    log->logged = *totals;
}

void mtp_incident_log_leave_undated(struct mtp_incident_log *log, struct mtp_row *row)
{
    for (size_t i = 0; i < row->note_count; i++)
        row->notes[i].undated |= row->totals.incidents[i] != log->logged.incidents[i];
}

void mtp_incident_log_find(const struct mtp_incident_log *log, uint64_t from_ns, uint64_t to_ns,
                           struct mtp_note_set *codes)
{
    for (const struct mtp_incident *span = log->spans; span < log->spans + log->count; span++)
        if (span->from_ns < to_ns && span->to_ns > from_ns)
            mtp_note_set_add(codes, span->code);
}

bool mtp_incident_log_next(const struct mtp_incident_log *log, uint64_t after_ns, size_t *cursor,
                           struct mtp_incident *incident)
{
    while (*cursor < log->count)
        if ((*incident = log->spans[(*cursor)++]).to_ns > after_ns)
            return true;
    return false;
}
