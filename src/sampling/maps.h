/* `map` lines: which file, if any, is behind an address. */
#ifndef MTP_SAMPLING_MAPS_H
#define MTP_SAMPLING_MAPS_H

#include "output/json.h"
#include "sampling/build_id.h"
#include "sampling/stack_copies.h"

#include <sys/types.h>

struct mapping {
    uint64_t address, size, offset;
    bool executable;
    const char *path; /* as the process sees it, and with " (deleted)" after one that is gone */
    uint64_t device, inode;
    pid_t tid; /* a thread that has it, since the first may have ended; or 0 */
};

/* One line of /proc/PID/maps, without its newline. The path points into it. */
bool mapping_parse(const char *line, struct mapping *mapping);

/* Code is also added to the filter, unless that is NULL. */
void mapping_write(struct json *json, struct code_filter *code, uint64_t time_ns, pid_t pid,
                   const struct mapping *mapping);
/* What the process of a thread has mapped now, at time 0. With an id of -1, all processes. */
void mappings_write_existing(struct json *json, struct code_filter *code, pid_t id, bool with_data);

#endif
