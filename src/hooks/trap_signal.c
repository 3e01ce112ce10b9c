#include "hooks/trap_signal.h"

#include "hooks/tracee.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    TRAP_BIT = 1 << (SIGTRAP - 1),
    ILL_BIT = 1 << (SIGILL - 1),
    BELOW_RED_ZONE = 256,
};

static bool is_in(pid_t tid, const char *set)
{
    return tracee_status(tid, set, 16) & TRAP_BIT;
}

bool trap_signal_is_pending(pid_t tid)
{
    return is_in(tid, "\nSigPnd:") && !is_in(tid, "\nSigBlk:");
}

static void share_action(const struct thread *thread, uint64_t action, bool was_reset)
{
    for (size_t i = 0; i < tracer.thread_count; i++) {
        struct thread *other = tracer.threads[i];
        if (other->pid == thread->pid)
            other->trap = (struct trap_signal){other->trap.mask, action, was_reset};
    }
}

void trap_signal_start(struct thread *thread)
{
    thread->handles_trap = false;
    thread->trap.mask = tracee_status(thread->tid, "\nSigBlk:", 16);
    if (thread->trap.action != TRAP_IGNORED)
        thread->trap.action = is_in(thread->tid, "\nSigIgn:") ? TRAP_IGNORED : TRAP_DEFAULT;
}

/* A mask also changes unseen, around a signal handler or by a bare system call. Such a change nearly always
 * fills the set or undoes that, so SIGILL tells what became of SIGTRAP. */
uint64_t trap_signal_blocking_mask(const struct thread *thread)
{
    uint64_t mask = 0;
    tracee_signal_mask(thread->tid, PTRACE_GETSIGMASK, &mask);
    bool blocked = (mask ^ thread->trap.mask) & ILL_BIT ? mask & ILL_BIT : thread->trap.mask & TRAP_BIT;
    return blocked ? mask | TRAP_BIT : 0;
}

void trap_signal_mend_mask(struct thread *thread, uint64_t blocking_mask)
{
    if (blocking_mask)
        tracee_signal_mask(thread->tid, PTRACE_SETSIGMASK, &blocking_mask);
    if (!thread->trap.was_reset && (thread->trap.action == TRAP_IGNORED || blocking_mask))
        share_action(thread, thread->trap.action, true);
}

void trap_signal_note_mask(struct thread *thread, const struct stop *stop)
{
    uint64_t set, *mask = &thread->trap.mask;
    int how = (int)stop->arguments[0];
    if (!stop->arguments[1] || !tracee_read(thread, stop->arguments[1], &set, sizeof set))
        return;
    tracee_signal_mask(thread->tid, PTRACE_GETSIGMASK, mask);
    *mask = how == SIG_BLOCK     ? *mask | set
            : how == SIG_UNBLOCK ? *mask & ~set
            : how == SIG_SETMASK ? set
                                 : *mask;
}

/* Another thread may have hit a breakpoint that we have yet to hear of. */
static bool may_have_been_reset(const struct thread *thread)
{
    bool may = thread->trap.was_reset;
    for (size_t i = 0; !may && i < tracer.thread_count; i++) {
        const struct thread *other = tracer.threads[i];
        may = other->pid == thread->pid && other != thread &&
              (trap_signal_is_pending(other->tid) || tracee_next_stop(other->tid, WNOHANG) == SIGTRAP);
    }
    return may;
}

/* Each libc lays its own struct out differently, so we take the kernel's, which begins with the handler. */
static void follow_sigaction(struct thread *thread)
{
    struct registers registers;
    if (!registers_get(thread->tid, &registers) ||
        registers.values[REGISTER_CALL_NUMBER] != SYS_rt_sigaction ||
        registers_system_call_argument(&registers, 0) != SIGTRAP)
        return;
    uint64_t wanted, former, former_at = registers_system_call_argument(&registers, 2);
    bool sets = tracee_read(thread, registers_system_call_argument(&registers, 1), &wanted, sizeof wanted);
    thread->calls_sigaction = false;
    tracee_run_to(thread->tid, 0, SYSTEM_CALL_STOP);
    if (tracee_read(thread, former_at, &former, sizeof former) && former == TRAP_DEFAULT &&
        may_have_been_reset(thread))
        tracee_write(thread, former_at, &thread->trap.action, sizeof former);
    if (sets)
        share_action(thread, wanted, false);
}

static void follow_handler(struct thread *thread)
{
    tracee_signal_mask(thread->tid, PTRACE_GETSIGMASK, &thread->trap.mask);
    thread->handles_trap = thread->trap.mask & TRAP_BIT;
}

void trap_signal_follow_system_call(struct thread *thread)
{
    if (thread->handles_trap)
        follow_handler(thread);
    if (thread->calls_sigaction || thread->handles_trap)
        follow_sigaction(thread);
}

/* The reset leaves the action's flags and mask alone. */
void trap_signal_mend_action(const struct thread *thread)
{
    struct registers registers;
    uint64_t action = thread->trap.action;
    bool is_default = !is_in(thread->tid, action == TRAP_IGNORED ? "\nSigIgn:" : "\nSigCgt:");
    if (is_default == (action == TRAP_DEFAULT) || !registers_get(thread->tid, &registers))
        return;
    uint64_t place = registers.values[REGISTER_STACK] - BELOW_RED_ZONE;
    if (tracee_system_call(thread, SYS_rt_sigaction, (uint64_t[6]){SIGTRAP, 0, place, sizeof action}))
        return;
    if (!is_default || !may_have_been_reset(thread))
        tracee_read(thread, place, &action, sizeof action);
    else if (tracee_write(thread, place, &action, sizeof action))
        tracee_system_call(thread, SYS_rt_sigaction, (uint64_t[6]){SIGTRAP, place, 0, sizeof action});
    share_action(thread, action, false);
}

/* The other threads are held until the handler has begun, or a breakpoint could reset it once more. */
void trap_signal_deliver(struct thread *thread)
{
    for (size_t i = 0; i < tracer.thread_count; i++)
        if (tracer.threads[i]->pid == thread->pid)
            tracee_request(PTRACE_INTERRUPT, tracer.threads[i]->tid, 0, 0);
    trap_signal_mend_action(thread);
    tracee_request(PTRACE_CONT, thread->tid, 0, SIGTRAP);
    if (!tracee_next_stop(thread->tid, 0))
        return;
    follow_handler(thread);
    if (!is_in(thread->tid, "\nSigCgt:")) /* by SA_RESETHAND */
        share_action(thread, TRAP_DEFAULT, false);
}
