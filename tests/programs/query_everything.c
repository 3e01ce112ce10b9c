/* Calls every query of the API, on a session of whatever works and on one that failed to open. */
#include "memtraffic.h"

#include <stdio.h>

static void query(struct mtp_session *session)
{
    struct mtp_reading reading = {.size = sizeof reading};
    struct mtp_note note = {.size = sizeof note};
    struct mtp_unavailable blocked = {.size = sizeof blocked};
    mtp_session_start(session);
    for (size_t i = 0; mtp_session_read(session, i, &reading) == MTP_OK; i++) {
        printf("works: %s\n", reading.name);
        mtp_session_note(session, i, reading.note_count, &note);
    }
    for (size_t i = 0; mtp_session_unavailable(session, i, &blocked) == MTP_OK; i++)
        printf("blocked: %s: %s; %s\n", blocked.name, blocked.reason, blocked.fix);
    mtp_session_event(session, 0, &(struct mtp_event){.size = sizeof(struct mtp_event)});
    mtp_session_region(session, 0, mtp_session_source_count(session),
                       &(struct mtp_region){.size = sizeof(struct mtp_region)});
    mtp_session_region_note(session, 0, 0, 0, &note);
    mtp_session_stop(session);
    mtp_session_close(session);
}

int main(void)
{
    struct mtp_session *session;
    if (mtp_session_open(NULL, &session) != MTP_OK)
        return 1;
    query(session);
    int rc = mtp_session_open(&(struct mtp_session_opts){sizeof(struct mtp_session_opts), "cpu"}, &session);
    query(session);
    return rc != MTP_E_DENIED;
}
