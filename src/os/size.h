/* Sizes as people type and read them. */
#ifndef MTP_OS_SIZE_H
#define MTP_OS_SIZE_H

#include "os/error.h"

/* "1.5 GiB", "400mb", "4e8", "1,000,000". What has two readings, such as "400M", is refused by name. */
int mtp_parse_size(const char *text, uint64_t *bytes, struct mtp_error *err);

struct mtp_label {
    char text[32];
};

/* Decimal units: "512 B", "1.26 GB". Use as mtp_size_label(n).text within one expression. */
struct mtp_label mtp_size_label(uint64_t bytes);
/* "1.26 GB/s" */
struct mtp_label mtp_rate_label(uint64_t bytes, uint64_t duration_ns);
/* "850 ns", "1.20 ms", "3.41 s" */
struct mtp_label mtp_time_label(uint64_t duration_ns);

#endif
