/* What a count stands for, where no driver says: a built-in guess, until `calibrate --save` has settled it.
 * docs/dram.md has the file's format. */
#ifndef MTP_SOURCES_UNITS_H
#define MTP_SOURCES_UNITS_H

#include "sources/source.h"

#define MTP_MAX_UNITS 16
#define MTP_LEAST_UNIT (1.0 / 64)
#define MTP_MOST_UNIT 65536

struct mtp_units {
    struct mtp_saved_unit {
        char key[32];
        double bytes;      /* for each count */
        bool behind_cache; /* it does not see the hits of the system cache, so its point is DRAM */
    } items[MTP_MAX_UNITS];
    size_t count;
};

/* For a source's `open`, once the row has its method. Sets row->unit and the notes that go with it, and may
 * make the point `dram`. `guess` says why `built_in_bytes` is one, or is NULL if the driver states it. */
void mtp_row_unit(struct mtp_row *row, const char *key, double built_in_bytes, const char *guess);

/* `built_in_bytes` times a power of two, if that is near `bytes`; else 0. */
double mtp_usual_unit(double bytes, double built_in_bytes);

/* False if there is no place for the file. */
bool mtp_units_path(char *path, size_t size);
/* With no file, or on failure, there are none. Only a file that cannot be used is a failure. */
int mtp_units_load(struct mtp_units *units, struct mtp_error *err);
int mtp_units_save(const struct mtp_units *units, struct mtp_error *err);
/* The item with this key, which is added if need be. NULL if there is no room. */
struct mtp_saved_unit *mtp_units_place(struct mtp_units *units, const char *key);
/* Cuts up `text`. */
int mtp_units_parse(char *text, const char *device, struct mtp_units *units, struct mtp_error *err);

#endif
