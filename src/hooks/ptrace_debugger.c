/* Follows threads and children with ptrace, and passes on all that is not a breakpoint of ours. */
#include "hooks/boundary.h"
#include "hooks/calls.h"
#include "hooks/findings.h"
#include "hooks/modules.h"
#include "hooks/sites.h"
#include "hooks/tracee.h"
#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
              PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD,
    CLONE3 = 435,
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
};

static volatile sig_atomic_t asked_to_stop;
static bool leaving;

/* A field of /proc/TID/status, such as "\nTgid:". */
static unsigned long long status_field(pid_t tid, const char *name, int base)
{
    char status[8192];
    const char *field =
        mtp_read_text(status, sizeof status, "/proc/%d/status", tid) ? NULL : strstr(status, name);
    return field ? strtoull(field + strlen(name), NULL, base) : 0;
}

static void let_go(struct thread *thread, long signal_number)
{
    ptrace(PTRACE_DETACH, thread->tid, NULL, (void *)signal_number);
    thread_remove(thread);
}

/* One that was hit but has not been delivered would end the program once we have left. */
static bool has_trap_pending(pid_t tid)
{
    return (status_field(tid, "\nSigPnd:", 16) & ~status_field(tid, "\nSigBlk:", 16)) >> (SIGTRAP - 1) & 1;
}

static void resume(struct thread *thread, long signal_number, bool stays_stopped)
{
    if (leaving) {
        sites_drop_stale(thread);
        for (size_t i = 0; i < thread->space->site_count; i++)
            site_lift(thread, &thread->space->sites[i]);
        if (!has_trap_pending(thread->tid)) {
            let_go(thread, signal_number);
            return;
        }
        stays_stopped = false;
    }
    ptrace(stays_stopped ? PTRACE_LISTEN : PTRACE_CONT, thread->tid, NULL, (void *)signal_number);
}

/* False if the trap is the program's own. */
static bool on_trap(struct thread *thread)
{
    struct registers registers;
    siginfo_t info;
    if (!registers_get(thread->tid, &registers) || ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) ||
        info.si_code != TRAP_CODE)
        return false;
    uint64_t address = registers.values[REGISTER_PC] -= TRAP_ADVANCE;
    struct site *site = site_find(thread->space, address);
    if (!site || !memcmp(site->code, TRAP, TRAP_BYTES))
        return false;
    if (!leaving && site->planted && !site->detour && !tracee_make_detour(thread, &registers, site)) {
        findings_warn(MTP_NOTE_HOOKS_INCOMPLETE,
                      "process %d could not map a page for its breakpoints, so calls are missed",
                      thread->pid);
        site_lift(thread, site);
        if (site->planted) /* or it would be hit for ever */
            return false;
    }
    if (!leaving) {
        struct stop stop = machine_stop(&registers);
        calls_on_breakpoint(thread, &stop);
        site = site_find(thread->space, address);
        if (site && site->planted && site->detour) {
            registers.values[REGISTER_PC] = site->detour;
            boundary_announce(thread, site);
        }
    }
    registers_set(thread->tid, &registers);
    return true;
}

static uint64_t clone_flags(const struct thread *parent, int event)
{
    struct registers registers;
    if (!registers_get(parent->tid, &registers))
        return 0;
    uint64_t flags = registers_system_call_argument(&registers, 0),
             number = registers.values[REGISTER_CALL_NUMBER];
    if (number == CLONE3)
        tracee_read(parent, flags, &flags, sizeof flags);
    return number == CLONE3 || number == SYS_clone ? flags : event == PTRACE_EVENT_VFORK ? CLONE_VM : 0;
}

static bool is_stop_signal(int number)
{
    return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* A new thread waits in its first stop until we know whose it is, and it may have got there first. */
static void on_clone(struct thread *parent, int event)
{
    unsigned long id;
    int status = 0;
    if (ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &id))
        return;
    pid_t tid = (pid_t)id;
    struct thread *child = thread_find(tid);
    while (!child && waitpid(tid, &status, __WALL) < 0 && errno == EINTR) {
    }
    if (!child && (!WIFSTOPPED(status) || !(child = thread_add(tid))))
        return;
    uint64_t flags = clone_flags(parent, event);
    struct space *space = flags & CLONE_VM ? parent->space : calloc(1, sizeof *space);
    thread_move(child, flags & CLONE_THREAD ? parent->pid : tid, space);
    if (space && space != parent->space) {
        tracee_open_memory(child);
        sites_inherit(child, parent->space);
    }
    if (space)
        resume(child, 0, is_stop_signal(status ? WSTOPSIG(status) : child->first_stop));
}

/* The kernel withholds privileges from a program that is traced. */
static bool gains_privileges(pid_t tid)
{
    char path[32];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    return geteuid() != 0 && stat(path, &file) == 0 &&
           ((file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
            (file.st_mode & S_ISGID && file.st_gid != getegid()) ||
            getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Whichever thread made the exec now has the process's id. */
static void on_exec(pid_t pid)
{
    unsigned long former = 0;
    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former);
    struct thread *thread = thread_find((pid_t)former), *leader = thread_find(pid);
    if (leader && leader != thread)
        thread_remove(leader);
    struct space *space = thread ? calloc(1, sizeof *space) : NULL;
    if (!space) {
        ptrace(PTRACE_DETACH, pid, NULL, NULL);
        return;
    }
    thread_move(thread, pid, space);
    thread->tid = pid;
    tracee_open_memory(thread);
    struct registers registers;
    const char *obstacle = !registers_get(pid, &registers) ? "is a 32-bit program" : NULL;
    if (!obstacle && gains_privileges(pid)) {
        tracee_repeat_exec(thread);
        obstacle = "gains privileges";
    } else if (!obstacle && !tracee_read(thread, registers.values[REGISTER_STACK], &(char){0}, 1)) {
        obstacle = "may not be read";
    }
    if (obstacle) {
        char name[32] = "";
        mtp_read_text(name, sizeof name, "/proc/%d/comm", pid);
        findings_warn(MTP_NOTE_HOOKS_INCOMPLETE, "%s %s, so its calls and its children's are missed", name,
                      obstacle);
        let_go(thread, 0);
        return;
    }
    if (!leaving)
        modules_scan(thread, false);
    resume(thread, 0, false);
}

/* A few calls, such as epoll_wait, fail when the thread is stopped. arm64 has lost their first argument by
 * now. */
static void undo_interruption(pid_t tid)
{
    struct registers registers;
    if (TRAP_ADVANCE && registers_get(tid, &registers) &&
        (int64_t)registers.values[REGISTER_CALL_NUMBER] >= 0 &&
        (int64_t)registers.values[REGISTER_RESULT] == -EINTR) {
        registers.values[REGISTER_RESULT] = (uint64_t)-RESTART_UNLESS_HANDLED;
        registers_set(tid, &registers);
    }
}

static void on_event(pid_t tid, int status)
{
    struct thread *thread = thread_find(tid);
    int event = status >> 16, number = WSTOPSIG(status);
    if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT) {
        ptrace(PTRACE_DETACH, tid, NULL, NULL);
        if (thread)
            thread_remove(thread);
    } else if (event == PTRACE_EVENT_EXEC) {
        on_exec(tid);
    } else if (!thread || !thread->space) {
        if (thread || (thread = thread_add(tid)))
            thread->first_stop = number;
    } else if (event == PTRACE_EVENT_STOP) {
        if (number == SIGTRAP)
            undo_interruption(tid);
        resume(thread, 0, is_stop_signal(number));
    } else if (event) {
        on_clone(thread, event);
        resume(thread, 0, false);
    } else {
        resume(thread, number == SIGTRAP && on_trap(thread) ? 0 : number, false);
    }
}

static bool follows_any(void)
{
    for (size_t i = 0; i < tracer.thread_count; i++)
        if (tracer.threads[i]->space)
            return true;
    return false;
}

static void leave(void)
{
    leaving = true;
    for (size_t i = tracer.thread_count; i-- > 0;)
        if (ptrace(PTRACE_INTERRUPT, tracer.threads[i]->tid, NULL, NULL))
            thread_remove(tracer.threads[i]);
    int status;
    for (pid_t tid; follows_any() && (tid = waitpid(-1, &status, __WALL)) > 0;)
        on_event(tid, status);
}

/* The request may come just before a wait begins, so the alarm repeats it. */
static void on_request_to_stop(int number)
{
    (void)number;
    asked_to_stop = true;
    alarm(1);
}

static void run(void)
{
    sigset_t requests;
    sigemptyset(&requests);
    sigaddset(&requests, SIGTERM);
    sigaddset(&requests, SIGALRM);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_request_to_stop}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_request_to_stop}, NULL);
    sigprocmask(SIG_UNBLOCK, &requests, NULL);
    int status;
    for (pid_t tid; !asked_to_stop && (tid = waitpid(-1, &status, __WALL)) > 0;)
        on_event(tid, status);
    sigprocmask(SIG_BLOCK, &requests, NULL);
    leave();
    tracer_finish();
}

struct seizure {
    pid_t pid;
    struct space *space;
    struct thread *any;
    bool found_more;
    int errnum;
};

static int seize_thread(const char *name, void *user)
{
    struct seizure *seizure = user;
    pid_t tid = (pid_t)strtol(name, NULL, 10);
    if (thread_find(tid))
        return 0;
    if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)OPTIONS)) {
        /* It has ended, or it came from a thread that we have and will be announced. */
        seizure->errnum = errno;
        bool has_memory = status_field(tid, "\nVmSize:", 10);
        return has_memory && status_field(tid, "\nTracerPid:", 10) != (unsigned)getpid() ? -seizure->errnum
                                                                                         : 0;
    }
    if (!(seizure->any = thread_add(tid)))
        return -ENOMEM;
    thread_move(seizure->any, seizure->pid, seizure->space);
    seizure->found_more = true;
    return 0;
}

static int explain_refusal(pid_t pid, int errnum, struct mtp_error *err)
{
    uint64_t scope = 0;
    unsigned long long other = status_field(pid, "\nTracerPid:", 10);
    if (other && other != (unsigned)getpid())
        return mtp_fail(err, MTP_E_BUSY,
                        "cannot stop process %d at functions: process %llu is already tracing it", pid,
                        other);
    mtp_fail_errno(err, errnum, "cannot stop process %d at functions: ptrace", pid);
    if (mtp_read_u64(&scope, "/proc/sys/kernel/yama/ptrace_scope") == 0 && scope)
        return mtp_suggest(err, "run as root, or sudo sysctl kernel.yama.ptrace_scope=0");
    return mtp_suggest(err,
                       "run as its user or as root; for an app use --app, and in a container allow ptrace");
}

/* Code can be changed only through a stopped thread, but one is enough. */
static int plant_in(pid_t pid, struct mtp_error *err)
{
    for (size_t i = 0; i < tracer.thread_count; i++) {
        struct thread *thread = tracer.threads[i];
        struct registers registers;
        siginfo_t event = {0};
        if (thread->pid != pid || ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL) ||
            waitid(P_PID, (id_t)thread->tid, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL) ||
            event.si_code != CLD_TRAPPED)
            continue;
        if (!registers_get(thread->tid, &registers))
            return mtp_fail(
                err, MTP_E_UNAVAILABLE,
                "process %d is a 32-bit program, and functions can be regions only in 64-bit ones", pid);
        tracee_open_memory(thread);
        if (event.si_status >> 8 != PTRACE_EVENT_EXEC)
            modules_scan(thread, true);
        break;
    }
    return 0;
}

static int attach_to(pid_t id, struct mtp_error *err)
{
    if (thread_find(id))
        return 0;
    struct seizure seizure = {(pid_t)status_field(id, "\nTgid:", 10), calloc(1, sizeof(struct space))};
    int rc = seizure.space ? 0 : -ENOMEM;
    for (seizure.found_more = true; rc == 0 && seizure.found_more;) {
        seizure.found_more = false;
        rc = mtp_list_dir(seize_thread, &seizure, "/proc/%d/task", id);
    }
    if (!seizure.any)
        free(seizure.space);
    if (rc || !seizure.any)
        return explain_refusal(id, rc ? rc : seizure.errnum, err);
    return tracer.plan->program ? 0 : plant_in(seizure.pid, err);
}

static int attach(struct mtp_error *err)
{
    struct rlimit files; /* each process takes one */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < tracer.plan->id_count; i++)
        rc = attach_to(tracer.plan->ids[i], err);
    if (rc)
        leave();
    return rc;
}

const struct debugger ptrace_debugger = {attach, run, tracee_read, tracee_set_breakpoint,
                                         .changes_code = true};
