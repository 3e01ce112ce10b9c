/* Keeps the program's own SIGTRAP as it set it. When a thread that blocks or ignores the signal hits a
 * breakpoint, the kernel unblocks it and resets its action before we hear of it. So both are noted as the
 * program sets them. The mask is mended at once. The action takes several stops to mend, so that waits until
 * the program could tell: when it gets the signal or is let go. */
#ifndef MTP_HOOKS_TRAP_SIGNAL_H
#define MTP_HOOKS_TRAP_SIGNAL_H

#include "hooks/machine.h"

/* For a thread that we have just attached to, or that has made an exec. */
void trap_signal_start(struct thread *thread);
/* At a trap: the thread's mask before it, if that had the signal blocked, or else 0. */
uint64_t trap_signal_blocking_mask(const struct thread *thread);
/* At a breakpoint of ours, with that mask. */
void trap_signal_mend_mask(struct thread *thread, uint64_t blocking_mask);
/* At the entry of a function that is called as sigprocmask is. */
void trap_signal_note_mask(struct thread *thread, const struct stop *stop);
/* At each system call of a thread that `calls_sigaction` or `handles_trap`. */
void trap_signal_follow_system_call(struct thread *thread);
/* Puts back an action that was reset, or learns one that was set unseen. */
void trap_signal_mend_action(const struct thread *thread);
/* Resumes a thread that has stopped for a SIGTRAP that the program's handler should get. */
void trap_signal_deliver(struct thread *thread);

bool trap_signal_is_pending(pid_t tid);

#endif
