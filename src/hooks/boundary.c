#include "hooks/boundary.h"

#include "hooks/findings.h"
#include "hooks/machine.h"
#include "link/marker_client.h"

#include <stdlib.h>

/* memtraffic serves the link only once the run has begun, so this waits for the first boundary. */
static bool is_linked(void)
{
    static int rc = 1;
    if (rc == 1 && (rc = mtp_link_connect_for_markers(tracer.plan->link_address)))
        findings_warn(MTP_NOTE_HOOKS_INCOMPLETE, "the tracer could not reach memtraffic: %s", strerror(-rc));
    return rc == 0 && mtp_link_is_connected();
}

struct mtp_marker *boundary_read(const struct thread *thread, pid_t tid, uint32_t ends, uint32_t begins)
{
    struct mtp_marker *marker = is_linked() ? malloc(mtp_link_marker_size()) : NULL;
    if (marker) {
        *marker = (struct mtp_marker){.ends = ends, .begins = begins, .pid = thread->pid, .tid = tid};
        if (tracer.debugger->before_reading_totals)
            tracer.debugger->before_reading_totals(thread);
        if (mtp_link_read(marker))
            return marker;
    }
    mtp_link_count_lost_marker();
    free(marker);
    return NULL;
}

void boundary_send(struct mtp_marker *marker, const char *region)
{
    if (marker)
        mtp_link_send_marker(marker, region);
    free(marker);
}

void boundary_announce(const struct thread *thread, struct site *site)
{
    if (site->announced || !mtp_link_is_connected())
        return;
    const uint64_t values[] = {site->address + TRAP_ADVANCE, site->detour, DETOUR_BYTES};
    struct mtp_record record = {MTP_RECORD_BREAKPOINT, .tid = thread->pid, .values = values,
                                .value_count = MTP_COUNT(values)};
    mtp_link_send(&record, MTP_LINK_WAIT_FOR_ROOM);
    site->announced = true;
}
