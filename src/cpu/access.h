/* What perf_event_open allows here, and what would lift a refusal. */
#ifndef MTP_CPU_ACCESS_H
#define MTP_CPU_ACCESS_H

#include "cpu/group.h"
#include "os/cpuset.h"
#include "os/error.h"
#include "os/target.h"

#define MTP_PARANOID_FILE "/proc/sys/kernel/perf_event_paranoid"

/* Fills `err` for an open that failed with `errnum`, and returns its status. */
int mtp_explain_refusal(struct mtp_error *err, int errnum, enum mtp_target_kind target, bool hardware);

/* Tries `event` on the first of `cpus` that takes it, for this thread or CPU-wide. If kernel mode is refused,
 * sets exclude_kernel and tries again. Returns a disabled event's descriptor, or negative errno. */
int mtp_try_event(struct mtp_cpu_event *event, const struct mtp_cpuset *cpus, enum mtp_target_kind target);

/* For a CPU that is offline, or that no PMU covers. */
bool mtp_is_cpu_refusal(int errnum);

#endif
