/* Private memory mappings. An int result is 0 or negative errno, and a failure leaves `*address` NULL. */
#ifndef MTP_OS_MAPPING_H
#define MTP_OS_MAPPING_H

#include <stddef.h>

/* Zeroed pages that have not been touched. */
int mtp_map_fresh(size_t size, void **address);
/* The start of a file or device, for reading. */
int mtp_map_readable(int fd, size_t size, void **address);
/* NULL is ignored. */
void mtp_unmap(void *address, size_t size);

#endif
