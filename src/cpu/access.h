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

/* Why kernel mode may not be counted, for one who may count user mode. All are string literals. */
struct mtp_kernel_refusal {
    const char *reason, *fix;
    const char *of_event; /* a raw event's note */
};

const struct mtp_kernel_refusal *mtp_explain_kernel_refusal(void);

/* As mtp_cpu_event_open. If kernel mode is refused, sets the event's exclude_kernel and tries again. */
int mtp_open_in_allowed_mode(struct mtp_cpu_event *event, struct perf_event_attr attr, pid_t pid, int cpu);
/* The same on the first of `cpus` that takes it, disabled, for this thread or CPU-wide. */
int mtp_try_event(struct mtp_cpu_event *event, const struct mtp_cpuset *cpus, enum mtp_target_kind target);

/* For a CPU that is offline, or that no PMU covers. */
bool mtp_is_cpu_refusal(int errnum);

#endif
