#include "cpu/access.h"

#include "cpu/core_pmu.h"
#include "os/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEVEL_UNKNOWN = INT_MIN,
    KERNEL_MODE_LEVEL = 1,
    OWN_TASKS_LEVEL = 2,
};

static int paranoid_level(void)
{
    char text[16];
    char *end;
    if (mtp_read_text(text, sizeof text, MTP_PARANOID_FILE))
        return LEVEL_UNKNOWN;
    long level = strtol(text, &end, 10);
    return end == text || *end ? LEVEL_UNKNOWN : (int)level;
}

static bool is_android(void)
{
    return mtp_exists("/system/build.prop") || mtp_exists("/system/bin/getprop");
}

#define REFUSAL(reason, fix)                                                                                 \
    {                                                                                                        \
        reason, fix, "user mode only, because " reason                                                       \
    }

const struct mtp_kernel_refusal *mtp_explain_kernel_refusal(void)
{
    static const struct mtp_kernel_refusal by_sysctl =
        REFUSAL("perf_event_paranoid forbids kernel mode", "sudo sysctl kernel.perf_event_paranoid=1");
    static const struct mtp_kernel_refusal by_property =
        REFUSAL("perf_event_paranoid forbids kernel mode", "adb shell setprop security.perf_harden 0");
    static const struct mtp_kernel_refusal by_android =
        REFUSAL("SELinux keeps kernel mode from the shell and from apps, from Android 16 on",
                "use --root on a rooted phone");
    static const struct mtp_kernel_refusal by_policy =
        REFUSAL("SELinux or another security module forbids kernel mode", "run with sudo");
    if (paranoid_level() > KERNEL_MODE_LEVEL)
        return is_android() ? &by_property : &by_sysctl;
    return is_android() ? &by_android : &by_policy;
}

static int explain_no_pmu(struct mtp_error *err)
{
    return mtp_fail(err, MTP_E_UNAVAILABLE,
                    "the kernel offers no hardware PMU, as in most virtual machines; root will not help");
}

static int explain_android_denial(struct mtp_error *err, int level, enum mtp_target_kind target)
{
    if (target == MTP_TARGET_SYSTEM) {
        mtp_fail(err, MTP_E_DENIED,
                 "Android lets only root and its own profilers count on whole CPUs (perf_event_paranoid, "
                 "SELinux)");
        return mtp_suggest(err,
                           "measure a command instead of using -a, or use 'adb root' or 'su'; from "
                           "Android 15, --adb with --frames counts them through Perfetto and needs neither");
    }
    if (level > OWN_TASKS_LEVEL) {
        mtp_fail(err, MTP_E_DENIED,
                 "permission denied: perf_event_paranoid is %d, as security.perf_harden sets it", level);
        return mtp_suggest(err, "adb shell setprop security.perf_harden 0");
    }
    mtp_fail(err, MTP_E_DENIED, "permission denied: SELinux lets no ordinary app open perf events%s",
             level == LEVEL_UNKNOWN ? ", and security.perf_harden may forbid it too" : "");
    return mtp_suggest(err, "%srun it in 'adb shell', with --app PACKAGE for a debuggable app, or as root",
                       level == LEVEL_UNKNOWN ? "'adb shell setprop security.perf_harden 0', then " : "");
}

static int explain_denial(struct mtp_error *err, int errnum, enum mtp_target_kind target)
{
    int level = paranoid_level();
    bool android = is_android();
    bool system = target == MTP_TARGET_SYSTEM;
    uint64_t enforcing;
    if (target == MTP_TARGET_PROCESSES || target == MTP_TARGET_THREADS) {
        mtp_fail(err, MTP_E_DENIED,
                 "permission denied: the process belongs to another user, or forbids tracing");
        return mtp_suggest(err, android ? "use --app PACKAGE for a debuggable app, or run as root"
                                        : "run as its user, or with sudo");
    }
    if (android)
        return explain_android_denial(err, level, target);
    if (level > (system ? 0 : OWN_TASKS_LEVEL)) {
        mtp_fail(err, MTP_E_DENIED, "permission denied: perf_event_paranoid is %d, which forbids %s", level,
                 system ? "counting on whole CPUs" : "all counting");
        return mtp_suggest(err, "sudo sysctl kernel.perf_event_paranoid=%d", system ? 0 : 1);
    }
    if (errnum == EACCES && !mtp_read_u64(&enforcing, "/sys/fs/selinux/enforce") && enforcing) {
        mtp_fail(err, MTP_E_DENIED, "permission denied, not by perf_event_paranoid but probably by SELinux");
        return mtp_suggest(err, "run with sudo, or find the rule with 'sudo ausearch -m avc -ts recent'");
    }
    mtp_fail(err, MTP_E_DENIED,
             "permission denied, not by perf_event_paranoid but probably by a container's seccomp filter");
    return mtp_suggest(err, "start the container with --cap-add PERFMON, or run with sudo");
}

int mtp_explain_refusal(struct mtp_error *err, int errnum, enum mtp_target_kind target, bool hardware)
{
    switch (abs(errnum)) {
    case EACCES:
    case EPERM:
        return hardware && mtp_no_core_pmu() ? explain_no_pmu(err) : explain_denial(err, abs(errnum), target);
    case ENOSYS:
        return mtp_fail(err, MTP_E_UNAVAILABLE,
                        "this kernel or sandbox has no perf_event_open, and so no PMU; root will not help");
    case ENOENT:
    case EOPNOTSUPP:
        if (hardware)
            return explain_no_pmu(err);
        break;
    case ENODEV:
        return mtp_fail(err, MTP_E_IO, "the CPUs to count on are all offline");
    default:
        break;
    }
    mtp_fail_errno(err, errnum, "perf_event_open failed");
    if (err->code == MTP_E_LIMIT)
        mtp_suggest(err,
                    "raise the limit with 'ulimit -n', or count fewer threads with -t or CPUs with --cpu");
    return err->code;
}

bool mtp_is_cpu_refusal(int errnum)
{
    return errnum == -ENODEV || errnum == -ENOENT;
}

int mtp_open_in_allowed_mode(struct mtp_cpu_event *event, struct perf_event_attr attr, pid_t pid, int cpu)
{
    int fd = mtp_cpu_event_open(event, attr, pid, cpu, -1);
    if ((fd != -EACCES && fd != -EPERM) || event->exclude_kernel || event->exclude_user)
        return fd;
    event->exclude_kernel = true;
    return mtp_cpu_event_open(event, attr, pid, cpu, -1);
}

int mtp_try_event(struct mtp_cpu_event *event, const struct mtp_cpuset *cpus, enum mtp_target_kind target)
{
    const struct perf_event_attr attr = {.disabled = 1};
    int refusal = -ENODEV;
    MTP_EACH_CPU (cpu, cpus) {
        int fd = mtp_open_in_allowed_mode(event, attr, target == MTP_TARGET_SYSTEM ? -1 : 0, cpu);
        if (!mtp_is_cpu_refusal(fd))
            return fd;
        if (fd == -ENOENT)
            refusal = fd;
    }
    return refusal;
}
