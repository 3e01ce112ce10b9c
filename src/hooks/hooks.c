/* The life of the tracer process, from both sides. */
#include "hooks/calls.h"
#include "hooks/findings.h"
#include "hooks/machine.h"
#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct tracer tracer;

static int close_if_inherited(const char *name, void *user)
{
    (void)user;
    int fd = (int)strtol(name, NULL, 10);
    if (fd != tracer.lifeline)
        close(fd);
    return 0;
}

/* No signal for memtraffic's terminal, group or name may reach us, and nobody may wait for a pipe that we
 * hold. */
static void stand_apart(pid_t parent)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    prctl(PR_SET_NAME, "mtp-tracer");
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(0);
    mtp_list_dir(close_if_inherited, NULL, "/proc/self/fd");
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR);
}

static int prepare(struct mtp_error *err)
{
    const struct hook_plan *plan = tracer.plan;
    if (!(tracer.names = calloc(tracer.hook_count, sizeof *tracer.names)))
        return mtp_fail_memory(err);
    for (size_t i = 0; i < tracer.hook_count; i++) {
        name_parse(tracer.hooks[i].function, &tracer.names[i]);
        tracer.hooks_with_role[tracer.hooks[i].role] |= UINT64_C(1) << i;
    }
    char link[32], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", plan->ids[0]);
    if (plan->program)
        mtp_copy(program, sizeof program, plan->program);
    else if (plan->id_count == 1)
        mtp_copy(program, sizeof program, link);
    int rc = findings_check_program(program, err);
    return rc ? rc : tracer.debugger->attach(err);
}

void tracer_finish(void)
{
    for (size_t i = 0; i < tracer.thread_count; i++)
        calls_forget(tracer.threads[i]);
    findings_conclude();
    tracer.findings->finished = true;
    mtp_close(&tracer.lifeline);
}

static _Noreturn void become_tracer(pid_t parent)
{
    stand_apart(parent);
    if (prepare(&tracer.findings->failure) == 0) {
        if (mtp_write_all(tracer.lifeline, "", 1)) /* leaving ends memtraffic's wait too */
            kill(getpid(), SIGTERM);
        tracer.debugger->run();
    }
    _exit(0);
}

int hooks_start(struct hooks *hooks, const struct hook_plan *plan, struct mtp_error *err)
{
    if (!MACHINE_HAS_HOOKS)
        return mtp_fail(err, MTP_E_UNAVAILABLE,
                        "functions can be regions only in 64-bit programs, on arm64 and x86-64");
    int ends[2];
    void *findings =
        mmap(NULL, sizeof *hooks->findings, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (findings == MAP_FAILED)
        return mtp_fail_memory(err);
    hooks->findings = findings;
    hooks->lifeline = -1;
    hooks->lingers = plan->model_folder != NULL;
    if (pipe2(ends, O_CLOEXEC))
        return mtp_fail_errno(err, errno, "cannot start the tracer");
    pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        tracer = (struct tracer){plan,
                                 plan->list->items,
                                 plan->list->count,
                                 .findings = findings,
                                 .lifeline = ends[1],
                                 .debugger = plan->model_folder ? &valgrind_debugger : &ptrace_debugger};
        become_tracer(parent);
    }
    int errnum = pid < 0 ? errno : ECHILD;
    close(ends[1]);
    hooks->lifeline = ends[0];
    hooks->tracer = MTP_MAX(pid, 0);
    if (mtp_read(hooks->lifeline, &(char){0}, 1) == 1)
        return 0;
    *err = hooks->findings->failure;
    return err->code ? err->code : mtp_fail_errno(err, errnum, "cannot start the tracer");
}

void hooks_ask_to_stop(const struct hooks *hooks)
{
    if (hooks->tracer)
        kill(hooks->tracer, SIGTERM);
}

const struct hook_findings *hooks_findings(struct hooks *hooks)
{
    struct hook_findings *findings = hooks->findings;
    if (findings && !findings->finished) {
        findings->warning_count = 1;
        findings->warnings[0] = (struct hook_warning){
            MTP_NOTE_HOOKS_INCOMPLETE, "the tracer was killed or held up, so calls may be missed"};
    }
    return findings;
}

/* The tracer is never killed, since its breakpoints would then end the program. */
void hooks_close(struct hooks *hooks)
{
    if (!hooks->findings)
        return;
    hooks_ask_to_stop(hooks);
    if (hooks->tracer)
        waitpid(hooks->tracer, NULL, hooks->findings->finished && !hooks->lingers ? 0 : WNOHANG);
    mtp_close(&hooks->lifeline);
    munmap(hooks->findings, sizeof *hooks->findings);
    *hooks = (struct hooks){0};
}
