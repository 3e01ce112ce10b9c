/* What is known of each Adreno: its bus, and the names of its counters. */
#ifndef MTP_SOURCES_ADRENO_CHIPS_H
#define MTP_SOURCES_ADRENO_CHIPS_H

#include "os/error.h"

/* Bits, so that a table row can hold for several. */
enum mtp_adreno_family {
    MTP_ADRENO_TOO_OLD = 0,
    MTP_ADRENO_VBIF = 1, /* a5xx and the 630; later ones have the GBIF bus interface */
    MTP_ADRENO_A6XX = 2,
    MTP_ADRENO_A7XX = 4,
    MTP_ADRENO_A8XX = 8,
};

enum mtp_adreno_traits {
    MTP_ADRENO_UNLISTED = 1,   /* all is guessed from the id's top byte */
    MTP_ADRENO_MORE_PORTS = 2, /* may use bus ports 2 and 3 as well */
    MTP_ADRENO_CALIBRATED = 4, /* a published measurement confirms the formula */
};

struct mtp_adreno_chip {
    uint32_t id, mask;
    const char *number; /* such as "830" */
    enum mtp_adreno_family family;
    unsigned beat_bytes;
    unsigned traits;
};

struct mtp_adreno_countable {
    const char *name;
    uint32_t group, number;
    unsigned families;
};

/* The first ends with NULL and is in the order of the driver's ids; the second ends with a NULL name. */
extern const char *const mtp_adreno_groups[];
extern const struct mtp_adreno_countable mtp_adreno_countables[];

struct mtp_adreno_chip mtp_adreno_identify(uint32_t chip_id);
/* "adreno:GROUP:COUNTABLE", each part a name in any case or a number. */
int mtp_adreno_parse_event(const char *event, enum mtp_adreno_family family, uint32_t *group,
                           uint32_t *countable, struct mtp_error *err);

#endif
