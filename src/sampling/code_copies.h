/* `text` lines: the machine code around sampled addresses, for a workstation that does not have the program.
 */
#ifndef MTP_SAMPLING_CODE_COPIES_H
#define MTP_SAMPLING_CODE_COPIES_H

#include "output/json.h"

#include <sys/types.h>

/* What was copied lately. It starts zeroed. */
struct code_copies {
    struct code_copy {
        uint64_t address, time_ns;
        pid_t pid;
    } recent[4096];
};

/* Writes nothing if the process has gone, or may not be read. It is read through the sampled thread, since
 * the first may have ended. */
void code_copy_around(struct code_copies *copies, struct json *json, uint64_t time_ns, pid_t pid, pid_t tid,
                      uint64_t ip);
/* For a process that has a new program, perhaps at the same addresses. */
void code_copies_forget(struct code_copies *copies, pid_t pid);

#endif
