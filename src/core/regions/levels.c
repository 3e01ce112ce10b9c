#include "core/regions/levels.h"

#include "core/session_state.h"
#include "os/perf.h"

#include <string.h>

struct mtp_row_kinds mtp_classify_rows(const struct mtp_session *session)
{
    struct mtp_row_kinds kinds = {0};
    for (uint32_t row = 0; row < session->row_count; row++) {
        const struct mtp_source *source = mtp_session_row_source(session, row);
        if (source->direct_count && !kinds.direct.groups)
            kinds.direct = (struct mtp_direct_plan){source->direct, (uint32_t)source->direct_count, row};
        if (source->direct_count && source->direct == kinds.direct.groups)
            kinds.direct.row_count++;
        else if (source->rows[session->rows[row].row].history)
            kinds.late_rows |= 1U << row;
        else
            kinds.served_rows |= 1U << row;
    }
    return kinds;
}

void mtp_read_direct_levels(const struct mtp_direct_plan *plan, struct mtp_marker_event *event)
{
    struct mtp_level *levels = event->levels + plan->first_row;
    memset(levels, 0, plan->row_count * sizeof *levels);
    uint64_t counted_ns = 0;
    uint64_t least_due_ns = 0;
    uint64_t most_due_ns = 0;
    const struct mtp_direct_group *end = plan->groups + plan->group_count;
    for (const struct mtp_direct_group *group = plan->groups; group < end;) {
        /* Each of a task's groups is enabled for as long as the task runs anywhere. */
        uint64_t least_ns = UINT64_MAX;
        uint64_t most_ns = 0;
        for (uint32_t task = group->task; group < end && group->task == task; group++) {
            struct mtp_perf_group counts;
            if (mtp_perf_read_group(group->fd, group->member_count, &counts))
                return;
            counted_ns += counts.running_ns;
            least_ns = MTP_MIN(least_ns, counts.enabled_ns);
            most_ns = MTP_MAX(most_ns, counts.enabled_ns);
            for (uint32_t i = 0; i < group->member_count; i++) {
                const struct mtp_direct_member *member = &group->members[i];
                if (member->row < plan->row_count && member->direction < MTP_DIRECTIONS)
                    mtp_add_bytes(levels[member->row].bytes, member->direction,
                                  counts.values[i] * member->bytes_per_count);
            }
        }
        least_due_ns += least_ns;
        most_due_ns += most_ns;
    }
    for (uint32_t row = 0; row < plan->row_count; row++) {
        levels[row].counted_ns = counted_ns;
        levels[row].least_due_ns = least_due_ns;
        levels[row].most_due_ns = most_due_ns;
        event->read_rows |= 1U << (plan->first_row + row);
    }
}

void mtp_read_served_levels(struct mtp_session *session, uint32_t rows, struct mtp_marker_event *event)
{
    bool failed = false;
    for (size_t row = 0; rows >> row; row++) {
        if (!(rows >> row & 1))
            continue;
        const struct mtp_row_place *place = &session->rows[row];
        struct mtp_tap *tap = place->window->tap;
        struct mtp_error ignored;
        event->levels[row] = (struct mtp_level){0};
        pthread_mutex_lock(&tap->lock);
        if (place->row == 0)
            failed = mtp_tap_read(tap, &ignored) != 0;
        memcpy(event->levels[row].bytes, tap->source.rows[place->row].totals.bytes,
               sizeof event->levels[row].bytes);
        pthread_mutex_unlock(&tap->lock);
        event->read_rows |= failed ? 0 : 1U << row;
    }
}

bool mtp_look_up_late_levels(struct mtp_session *session, uint32_t rows, struct mtp_marker_event *event)
{
    for (size_t row = 0; rows >> row; row++) {
        if (!((rows & ~event->read_rows) >> row & 1))
            continue;
        struct mtp_tap *tap = session->rows[row].window->tap;
        const struct mtp_history *history = tap->source.rows[session->rows[row].row].history;
        pthread_mutex_lock(&tap->lock);
        if (mtp_history_end(history) >= event->after_ns) {
            event->levels[row] = (struct mtp_level){0};
            mtp_history_at(history, event->after_ns, event->levels[row].bytes);
            event->read_rows |= 1U << row;
        }
        pthread_mutex_unlock(&tap->lock);
    }
    return (event->read_rows & rows) == rows;
}
