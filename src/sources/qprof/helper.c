#include "sources/qprof/helper.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/socket.h"
#include "os/text.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define HELPER_VARIABLE "MEMTRAFFIC_QPROF_HELPER"
#define BACKENDS_VARIABLE "QMONITOR_BACKEND_LIB_PATH"
#define VENDOR_FOLDER "/vendor/qprof"

static bool is_snapdragon(void)
{
    return mtp_exists("/dev/kgsl-3d0") || mtp_exists(VENDOR_FOLDER) || mtp_exists("/dev/fastrpc-cdsp");
}

int mtp_qprof_find_helper(char *path, size_t size, struct mtp_error *err)
{
    const char *chosen = getenv(HELPER_VARIABLE);
    if (chosen && *chosen) {
        int rc = mtp_find_program(chosen, path, size);
        return rc ? mtp_fail(err, MTP_E_IO, "cannot run %s (" HELPER_VARIABLE "): %s", chosen, strerror(-rc))
                  : 0;
    }
    if (!is_snapdragon())
        return mtp_fail(err, MTP_E_UNAVAILABLE, "this is not a Snapdragon");
    if (mtp_find_companion(MTP_QPROF_HELPER, path, size) == 0 ||
        mtp_find_program(MTP_QPROF_HELPER, path, size) == 0)
        return 0;
    mtp_fail(err, MTP_E_UNAVAILABLE,
             MTP_QPROF_HELPER " is not beside memtraffic or on PATH, and " HELPER_VARIABLE " is not set");
    return mtp_suggest(err, "build it with Qualcomm Profiler's SDK (QPROF_HOME); " MTP_QPROF_SETUP);
}

/* The caller may have blocked or ignored the signal that ends a helper which hangs. */
static void allow_alarm(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
}

int mtp_qprof_start_helper(struct mtp_qprof_helper *helper, char *const *argv, struct mtp_error *err)
{
    char libraries[2 * PATH_MAX];
    const char *ours = getenv("LD_LIBRARY_PATH");
    ours = ours ? ours : "";
    snprintf(libraries, sizeof libraries, "LD_LIBRARY_PATH=%s%s" VENDOR_FOLDER "/libs", ours,
             *ours ? ":" : "");
    char *env[] = {libraries,
                   getenv(BACKENDS_VARIABLE) ? NULL : BACKENDS_VARIABLE "=" VENDOR_FOLDER "/backends", NULL};
    int ends[2];
    int rc = mtp_socket_pair(ends);
    if (rc)
        return mtp_fail_errno(err, rc, "cannot make a socket for " MTP_QPROF_HELPER);
    /* Its error stream comes too, for the dynamic linker's complaints. */
    struct mtp_child_plan plan = {.argv = argv,
                                  .env = env,
                                  .streams = {-1, ends[1], ends[1]},
                                  .own_group = true,
                                  .before_exec = allow_alarm};
    rc = mtp_child_start(&plan, &helper->child);
    mtp_close(&ends[1]);
    if (rc) {
        mtp_close(&ends[0]);
        return mtp_fail(err, MTP_E_IO, "cannot run %s: %s", argv[0], strerror(-rc));
    }
    helper->fd = ends[0];
    return 0;
}

int mtp_qprof_receive(struct mtp_qprof_helper *helper, uint64_t deadline_ns)
{
    int rc = mtp_socket_await_text(helper->fd, helper->text, sizeof helper->text, deadline_ns);
    if (rc)
        return rc == -ETIMEDOUT ? 0 : -1;
    mtp_qprof_parse(helper->text, &helper->message);
    return 1;
}

int mtp_qprof_stop_helper(struct mtp_qprof_helper *helper, uint64_t patience_ns)
{
    if (helper->child.pid <= 0)
        return -ECHILD;
    mtp_socket_hang_up(&helper->fd);
    uint64_t deadline_ns = mtp_now_ns() + patience_ns;
    int status;
    while ((status = mtp_child_wait(&helper->child, false)) == -EAGAIN && mtp_now_ns() < deadline_ns)
        mtp_sleep_ns(2 * MTP_MILLISECOND);
    mtp_child_kill(&helper->child);
    return status;
}
