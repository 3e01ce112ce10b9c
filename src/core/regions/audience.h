/* Who is listening to this process's markers. One word, so that a marker with no audience is one load. */
#ifndef MTP_CORE_REGIONS_AUDIENCE_H
#define MTP_CORE_REGIONS_AUDIENCE_H

#include "os/base.h"

enum mtp_audience {
    MTP_AUDIENCE_UNKNOWN = 1, /* the environment has not been looked at */
    MTP_AUDIENCE_LINK = 2,    /* memtraffic stat or record */
    MTP_AUDIENCE_SESSIONS = 4,
};

void mtp_audience_set(enum mtp_audience who, bool listening);
/* Makes a forked child start afresh. */
void mtp_audience_watch_forks(void);

#endif
