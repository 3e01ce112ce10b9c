/* The threads that a request names. */
#ifndef MTP_SOURCES_CPU_TARGETS_H
#define MTP_SOURCES_CPU_TARGETS_H

#include "sources/source.h"

/* The caller frees `ids`, after a failure too. */
struct mtp_tids {
    pid_t *ids; /* sorted and distinct; just -1 for the whole system */
    size_t count;
};

int mtp_list_targets(const struct mtp_request *request, struct mtp_tids *tids, struct mtp_error *err);
bool mtp_tids_include(const struct mtp_tids *all, const struct mtp_tids *some);

#endif
