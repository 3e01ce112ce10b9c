/* Follows threads and children with ptrace, and passes on all that is not a breakpoint of ours. */
#include "hooks/boundary.h"
#include "hooks/calls.h"
#include "hooks/findings.h"
#include "hooks/modules.h"
#include "hooks/sites.h"
#include "hooks/tracee.h"
#include "hooks/trap_signal.h"
#include "os/file.h"
#include "os/text.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
              PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD,
    CLONE3 = 435,
    TRAP_OF_PERF_EVENT = 6,       /* TRAP_PERF, which the kernel sends without force */
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
};

static volatile sig_atomic_t asked_to_stop;
static bool leaving;

static void let_go(struct thread *thread)
{
    tracee_request(PTRACE_DETACH, thread->tid, 0, 0);
    thread_remove(thread);
}

static bool is_last_of_its_process(const struct thread *thread)
{
    for (size_t i = 0; i < tracer.thread_count; i++)
        if (tracer.threads[i]->pid == thread->pid && tracer.threads[i] != thread)
            return false;
    return true;
}

/* While leaving, a thread goes on only as far as its next PTRACE_EVENT_STOP. */
static void resume(struct thread *thread, int signal_number)
{
    if (leaving)
        tracee_request(PTRACE_INTERRUPT, thread->tid, 0, 0);
    tracee_request(thread->calls_sigaction || thread->handles_trap ? PTRACE_SYSCALL : PTRACE_CONT,
                   thread->tid, 0, (uintptr_t)signal_number);
}

static bool is_stop_signal(int number)
{
    return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static void lift_all(const struct thread *thread)
{
    sites_drop_stale(thread);
    for (size_t i = 0; i < thread->space->site_count; i++)
        site_lift(thread, &thread->space->sites[i]);
}

static void take_leave_of(struct thread *thread)
{
    lift_all(thread);
    /* A breakpoint that was hit but has not been delivered would end the program once we have left. */
    if (trap_signal_is_pending(thread->tid)) {
        tracee_request(PTRACE_CONT, thread->tid, 0, 0);
        return;
    }
    /* Ignoring the signal would discard another thread's. */
    if (thread->trap.action > TRAP_IGNORED ||
        (thread->trap.action == TRAP_IGNORED && is_last_of_its_process(thread)))
        trap_signal_mend_action(thread);
    let_go(thread);
}

static void resume_from_event_stop(struct thread *thread, int signal_number)
{
    if (leaving)
        take_leave_of(thread);
    else if (is_stop_signal(signal_number))
        tracee_request(PTRACE_LISTEN, thread->tid, 0, 0);
    else
        resume(thread, 0);
}

/* False if the site can be neither passed nor lifted. */
static bool pass_breakpoint(struct thread *thread, struct registers *registers, struct site *site)
{
    struct stop stop = machine_stop(registers);
    bool is_first_hit = site->planted && !site->detour;
    if (is_first_hit && !tracee_make_detour(thread, site)) {
        findings_warn(MTP_NOTE_HOOKS_INCOMPLETE,
                      "process %d could not map a page for its breakpoints, so calls are missed",
                      thread->pid);
        site_lift(thread, site);
        if (site->planted) /* or it would be hit for ever */
            return false;
    }
    if (site->entry_of & tracer.hooks_with_role[HOOK_SIGNAL_MASK])
        trap_signal_note_mask(thread, &stop);
    thread->calls_sigaction =
        site->entry_of & tracer.hooks_with_role[HOOK_SIGNAL_ACTION] && (int)stop.arguments[0] == SIGTRAP;
    /* Go's runtime and Android's loader set their handlers early, with no function that we know. */
    if (is_first_hit && thread->trap.action == TRAP_DEFAULT)
        trap_signal_mend_action(thread);
    calls_on_breakpoint(thread, &stop);
    site = site_find(thread->space, stop.pc);
    if (site && site->planted && site->detour) {
        registers->values[REGISTER_PC] = site->detour;
        boundary_announce(thread, site);
    }
    return true;
}

static void on_trap(struct thread *thread)
{
    struct registers registers = {0};
    siginfo_t info = {0};
    registers_get(thread->tid, &registers);
    tracee_request(PTRACE_GETSIGINFO, thread->tid, 0, (uintptr_t)&info);
    struct site *site = site_find(thread->space, registers.values[REGISTER_PC] -= TRAP_ADVANCE);
    bool was_sent = info.si_code <= 0 || info.si_code == TRAP_OF_PERF_EVENT;
    uint64_t blocking_mask = site || !was_sent ? trap_signal_blocking_mask(thread) : 0;
    /* One that was sent while blocked has been pending, and stands for the breakpoint's too. */
    bool is_ours = site && (was_sent ? blocking_mask != 0 : info.si_code == TRAP_CODE) &&
                   memcmp(site->code, TRAP, TRAP_BYTES) != 0;
    thread->trap_info = &info;
    if (is_ours)
        trap_signal_mend_mask(thread, blocking_mask);
    if (is_ours && (leaving || pass_breakpoint(thread, &registers, site))) {
        registers_set_pc(thread->tid, &registers);
        resume(thread, was_sent ? SIGTRAP : 0);
    } else if (thread->trap.action > TRAP_IGNORED && !blocking_mask) {
        trap_signal_deliver(thread);
    } else {
        resume(thread, was_sent && thread->trap.action == TRAP_IGNORED ? 0 : SIGTRAP);
    }
    thread->trap_info = NULL;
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

static void set_dumpable(const struct thread *thread, bool on)
{
    tracee_system_call(thread, SYS_prctl, (uint64_t[6]){PR_SET_DUMPABLE, on});
}

/* The child of an undumpable process has its breakpoints too, so it is made dumpable while we open its
 * memory. */
static void adopt_space(const struct thread *child, const struct space *parent)
{
    child->space->system_call = parent->system_call;
    tracee_open_memory(child);
    bool is_closed = !tracee_read(child, parent->system_call, &(char){0}, 1);
    if (is_closed) {
        set_dumpable(child, true);
        tracee_open_memory(child);
    }
    sites_inherit(child, parent);
    if (is_closed && !child->space->connection) {
        findings_warn(MTP_NOTE_HOOKS_INCOMPLETE,
                      "a child of an undumpable process may not be read, so its calls are missed");
        lift_all(child);
    }
    if (is_closed)
        set_dumpable(child, false);
}

/* A new thread waits in its first stop until we know whose it is, and it may have got there first. */
static void on_clone(struct thread *parent, int event)
{
    unsigned long id;
    int status = 0;
    if (!tracee_request(PTRACE_GETEVENTMSG, parent->tid, 0, (uintptr_t)&id))
        return;
    pid_t tid = (pid_t)id;
    struct thread *child = thread_find(tid);
    while (!child && waitpid(tid, &status, __WALL) < 0 && errno != ECHILD) {
    }
    if (!child && (!WIFSTOPPED(status) || !(child = thread_add(tid))))
        return;
    uint64_t flags = clone_flags(parent, event);
    struct space *space = flags & CLONE_VM ? parent->space : calloc(1, sizeof *space);
    thread_move(child, flags & CLONE_THREAD ? parent->pid : tid, space);
    child->trap = parent->trap;
    child->trap.was_reset |= child->pid != parent->pid; /* perhaps, by a thread that we have yet to hear of */
    if (space && space != parent->space)
        adopt_space(child, parent->space);
    if (space)
        resume_from_event_stop(child, status ? WSTOPSIG(status) : child->first_stop);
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
    tracee_request(PTRACE_GETEVENTMSG, pid, 0, (uintptr_t)&former);
    struct thread *thread = thread_find((pid_t)former), *leader = thread_find(pid);
    if (leader && leader != thread)
        thread_remove(leader);
    struct space *space = thread ? calloc(1, sizeof *space) : NULL;
    if (!space) {
        tracee_request(PTRACE_DETACH, pid, 0, 0);
        return;
    }
    thread_move(thread, pid, space);
    thread->tid = pid;
    trap_signal_start(thread);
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
        let_go(thread);
        return;
    }
    if (!leaving)
        modules_scan(thread, false);
    resume(thread, 0);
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
        tracee_request(PTRACE_DETACH, tid, 0, 0);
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
        resume_from_event_stop(thread, number);
    } else if (event) {
        on_clone(thread, event);
        resume(thread, 0);
    } else if (number == SYSTEM_CALL_STOP) {
        trap_signal_follow_system_call(thread);
        resume(thread, 0);
    } else if (number == SIGTRAP) {
        on_trap(thread);
    } else {
        resume(thread, number);
    }
}

/* False once no thread is left. */
static bool take_event(void)
{
    int status;
    pid_t tid = waitpid(-1, &status, __WALL);
    if (tid > 0)
        on_event(tid, status);
    return tid > 0 || errno != ECHILD;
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
        if (!tracee_request(PTRACE_INTERRUPT, tracer.threads[i]->tid, 0, 0))
            thread_remove(tracer.threads[i]);
    while (follows_any() && take_event()) {
    }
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
    while (!asked_to_stop && take_event()) {
    }
    sigprocmask(SIG_BLOCK, &requests, NULL);
    leave();
    tracer_finish();
}

struct seizure {
    pid_t pid, last_tried;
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
    seizure->last_tried = tid;
    if (!tracee_request(PTRACE_SEIZE, tid, 0, OPTIONS)) {
        /* It has ended, or it came from a thread that we have and will be announced. */
        seizure->errnum = errno;
        bool has_memory = tracee_status(tid, "\nVmSize:", 10);
        return has_memory && tracee_status(tid, "\nTracerPid:", 10) != (unsigned)getpid() ? -seizure->errnum
                                                                                          : 0;
    }
    if (!(seizure->any = thread_add(tid)))
        return -ENOMEM;
    thread_move(seizure->any, seizure->pid, seizure->space);
    trap_signal_start(seizure->any);
    seizure->found_more = true;
    return 0;
}

static int explain_refusal(pid_t pid, pid_t tid, int errnum, struct mtp_error *err)
{
    uint64_t scope = 0;
    int other = (int)tracee_status(tid, "\nTracerPid:", 10);
    if (other && other != getpid())
        return mtp_fail(err, MTP_E_BUSY,
                        "cannot stop process %d at functions: process %d is already tracing it", pid, other);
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
        bool stops = thread->pid == pid && tracee_request(PTRACE_INTERRUPT, thread->tid, 0, 0);
        int status = stops ? tracee_next_stop(thread->tid, 0) : 0, event = status >> 8;
        if (!status)
            continue;
        if (!registers_get(thread->tid, &registers))
            return mtp_fail(
                err, MTP_E_UNAVAILABLE,
                "process %d is a 32-bit program, and functions can be regions only in 64-bit ones", pid);
        tracee_open_memory(thread);
        if (event == PTRACE_EVENT_STOP)
            trap_signal_mend_action(thread);
        if (event != PTRACE_EVENT_EXEC)
            modules_scan(thread, true);
        break;
    }
    return 0;
}

static int attach_to(pid_t id, struct mtp_error *err)
{
    if (thread_find(id))
        return 0;
    struct seizure seizure = {(pid_t)tracee_status(id, "\nTgid:", 10), id, calloc(1, sizeof(struct space))};
    int rc = seizure.space ? 0 : -ENOMEM;
    for (seizure.found_more = true; rc == 0 && seizure.found_more;) {
        seizure.found_more = false;
        rc = mtp_list_dir(seize_thread, &seizure, "/proc/%d/task", id);
    }
    if (!seizure.any)
        free(seizure.space);
    if (rc || !seizure.any)
        return explain_refusal(id, seizure.last_tried, rc ? rc : seizure.errnum, err);
    return tracer.plan->program ? 0 : plant_in(seizure.pid, err);
}

static int attach(struct mtp_error *err)
{
    mtp_raise_fd_limit(); /* each process takes one */
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < tracer.plan->id_count; i++)
        rc = attach_to(tracer.plan->ids[i], err);
    if (rc)
        leave();
    return rc;
}

const struct debugger ptrace_debugger = {attach, run, tracee_read, tracee_set_breakpoint,
                                         .changes_code = true};
