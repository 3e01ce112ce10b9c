/* What `calibrate --save` found out about this device. docs/calibration.md has the format. */
#ifndef MTP_CPU_CALIBRATION_H
#define MTP_CPU_CALIBRATION_H

#include "cpu/ceiling.h"

/* Some cores count far less with the kernel left out, so a width holds only in the mode that it was found in.
 */
enum mtp_counting_mode {
    MTP_MODE_UNRECORDED, /* version 1 of the file */
    MTP_MODE_ALL,
    MTP_MODE_USER,
};

struct mtp_core_calibration {
    double width; /* 0: this core was not calibrated */
    enum mtp_core_events events;
    enum mtp_refill_trust refill_trust;
    enum mtp_write_trust write_trust;
    enum mtp_counting_mode mode;
};

struct mtp_calibration {
    struct mtp_core_calibration cores[MTP_MAX_CLUSTERS]; /* by cluster */
    /* Kinds of core whose CPUs are all offline, kept only to be saved again. */
    struct mtp_offline_core {
        char id[48];
        struct mtp_core_calibration core;
    } offline[MTP_MAX_CLUSTERS];
    size_t offline_count;
    struct mtp_ceiling ceiling;
};

#define MTP_LEAST_WIDTH 1
#define MTP_MOST_WIDTH 4096
#define MTP_CHIP_SIZE 352
#define MTP_CALIBRATION_SIZE 8192

/* Where the file is, or would be. False if there is no place for one. */
bool mtp_calibration_path(char *path, size_t size);
/* Its text, unless it is a link or a stranger's. MTP_E_UNAVAILABLE if there is none. */
int mtp_calibration_read(const char *path, char text[MTP_CALIBRATION_SIZE], struct mtp_error *err);
/* With no file, or on failure, no core is calibrated. Only a file that cannot be used is a failure. */
int mtp_calibration_load(const struct mtp_topology *topology, struct mtp_calibration *calibration,
                         struct mtp_error *err);
/* Just the ceiling, which is 0 if none can be had. Fills `err` only if there is a file that cannot be used.
 */
struct mtp_ceiling mtp_saved_ceiling(struct mtp_error *err);
/* Replaces the file in one step. */
int mtp_calibration_save(const struct mtp_topology *topology, const struct mtp_calibration *calibration,
                         struct mtp_error *err);

/* The text of the file. `chip` tells devices with the same cores apart. Parsing cuts up `text`. */
int mtp_calibration_parse(char *text, const struct mtp_topology *topology, const char *chip,
                          struct mtp_calibration *calibration, struct mtp_error *err);
void mtp_calibration_format(char *text, size_t size, const struct mtp_topology *topology, const char *chip,
                            const struct mtp_calibration *calibration);

struct mtp_width_label {
    char text[16];
};

/* "16" or "5.333", whatever the locale. */
struct mtp_width_label mtp_width_label(double width);

#endif
