/* Drives library sessions from standard input, and answers each line with one.
 *
 *   open SOURCES [EVENTS]   opens and starts the next session
 *   read N                  prints: read bytes, write bytes, the total's quality, note codes
 *   close N */
#include "memtraffic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SESSIONS = 8
};

static int print_reading(struct mtp_session *session)
{
    struct mtp_reading reading = {.size = sizeof reading};
    if (mtp_session_read(session, 0, &reading))
        return -1;
    printf("%" PRIu64 " %" PRIu64 " %s", reading.read_bytes, reading.write_bytes,
           mtp_quality_name(reading.total_quality));
    struct mtp_note note = {.size = sizeof note};
    for (size_t i = 0; mtp_session_note(session, 0, i, &note) == 0; i++)
        printf(" %s", note.code);
    return 0;
}

int main(void)
{
    struct mtp_session *sessions[MOST_SESSIONS] = {0};
    size_t count = 0;
    for (char line[256]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        char verb[16] = "", argument[64] = "", events[128] = "";
        sscanf(line, "%15s %63s %127s", verb, argument, events);
        struct mtp_session **session = &sessions[strtoul(argument, NULL, 10) % MOST_SESSIONS];
        int rc = 0;
        if (!strcmp(verb, "open")) {
            struct mtp_session_opts opts = {
                .size = sizeof opts, .sources = argument, .events = events[0] ? events : NULL};
            session = &sessions[count++ % MOST_SESSIONS];
            rc = mtp_session_open(&opts, session) || mtp_session_start(*session);
        } else if (!strcmp(verb, "read")) {
            rc = print_reading(*session);
        } else {
            mtp_session_close(*session);
            *session = NULL;
        }
        puts(rc ? mtp_last_error() : "");
    }
    for (size_t i = 0; i < MOST_SESSIONS; i++)
        mtp_session_close(sessions[i]);
    return 0;
}
