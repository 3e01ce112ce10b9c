/* At a region's boundary only the process that crosses it writes out its counts. What another process has
 * done by then is missing from the instance that ends, and arrives in a later one. */
#ifndef MTP_SOURCES_MODEL_WORKERS_H
#define MTP_SOURCES_MODEL_WORKERS_H

#include "sources/model/folder.h"
#include "sources/model/profile.h"

struct mtp_model_workers {
    struct mtp_model_worker *items;
    size_t count;
};

/* For each profile. True if bytes are missing from the span that it ends, or belong before it. */
bool mtp_model_workers_misplace(struct mtp_model_workers *workers, const struct mtp_model_folder *folder,
                                int pid, const struct mtp_profile *profile);

#endif
