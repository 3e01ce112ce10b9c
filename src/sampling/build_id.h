/* The build id of an ELF file, by which the workstation finds its symbols. */
#ifndef MTP_SAMPLING_BUILD_ID_H
#define MTP_SAMPLING_BUILD_ID_H

#include "os/base.h"

struct build_id {
    const unsigned char *bytes;
    size_t size; /* 0 if there is none */
};

/* From the first bytes of an ELF file of either width, where linkers put the note. It points into them. */
struct build_id find_build_id(const void *file, size_t size);

#endif
