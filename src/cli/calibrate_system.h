/* Known traffic past the counters outside the cores, to find what their counts stand for. */
#ifndef MTP_CLI_CALIBRATE_SYSTEM_H
#define MTP_CLI_CALIBRATE_SYSTEM_H

#include "cpu/topology.h"

/* Both print what they find, and return an exit status. */

/* Streams from a core past every source that sees the whole system. Silent if there is none. */
int calibrate_system(const struct mtp_topology *topology, bool saving);
/* No stream of ours passes an NPU's port, so the user brings a command that reads `bytes` through it. */
int calibrate_npu(char *const *command, uint64_t bytes, bool saving);

#endif
