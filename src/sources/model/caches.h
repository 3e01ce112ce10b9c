/* The caches that the model simulates. */
#ifndef MTP_SOURCES_MODEL_CACHES_H
#define MTP_SOURCES_MODEL_CACHES_H

#include "os/error.h"

#define MTP_MODEL_LINE_BYTES 64
#define MTP_MODEL_CACHES 3

struct mtp_model_cache {
    const char *name; /* I1, D1 or LL, as Valgrind has them */
    uint64_t bytes;
    unsigned ways;
};

/* The defaults, changed by `text` unless it is NULL: "LL=8MiB", "I1=32KiB,D1=64KiB,LL=12MiB". */
int mtp_model_parse_caches(const char *text, struct mtp_model_cache caches[MTP_MODEL_CACHES],
                           struct mtp_error *err);
/* Appends "I1 32 KiB 8-way, D1 ...". */
void mtp_model_describe_caches(const struct mtp_model_cache caches[MTP_MODEL_CACHES], char *text,
                               size_t size);

#endif
