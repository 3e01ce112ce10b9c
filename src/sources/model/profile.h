/* The files that callgrind writes, without name or position compression. */
#ifndef MTP_SOURCES_MODEL_PROFILE_H
#define MTP_SOURCES_MODEL_PROFILE_H

#include "sources/model/model.h"

struct mtp_profile {
    uint64_t read_bytes, write_bytes;
    bool from_start;  /* it counts from the program's first instruction */
    bool at_exit;     /* it is the process's last */
    bool at_boundary; /* a marker or the tracer asked for it */
};

/* Gets a function's own bytes, in any number of pieces. The strings last as long as the text. False ends the
 * parse. */
typedef bool mtp_profile_visitor(const struct mtp_model_function *piece, void *user);

/* Whether callgrind has written the last line. */
bool mtp_profile_is_complete(const char *text);
/* Cuts up `text`. `visit` may be NULL. False if it is no whole profile of a cache simulation. */
bool mtp_profile_parse(char *text, struct mtp_profile *profile, mtp_profile_visitor *visit, void *user);

#endif
