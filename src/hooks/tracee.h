/* What is done to a thread that ptrace has stopped. */
#ifndef MTP_HOOKS_TRACEE_H
#define MTP_HOOKS_TRACEE_H

#include "hooks/machine.h"

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80
};

/* ptrace, for any request but PTRACE_PEEKTEXT. */
bool tracee_request(int request, pid_t tid, uintptr_t address, uintptr_t data);
/* PTRACE_GETSIGMASK or PTRACE_SETSIGMASK. */
bool tracee_signal_mask(pid_t tid, int request, uint64_t *mask);
/* A field of /proc/TID/status, such as "\nTgid:", or 0. */
uint64_t tracee_status(pid_t tid, const char *name, int base);
/* The status of its next stop, as waitid gives it, or 0 if there is none. The main loop still gets the event.
 */
int tracee_next_stop(pid_t tid, int flags);
/* Resumes it until a stop with that status, with no more than a SIGSTOP between. False if it is ending, which
 * is left for the main loop to find. */
bool tracee_run_to(pid_t tid, int signal_number, int wanted);

/* For a new space. The file stays usable if the program later makes itself undumpable, which ptrace's own
 * reads and writes do not. Those serve where it cannot be opened, as under run-as. */
void tracee_open_memory(const struct thread *thread);
size_t tracee_read(const struct thread *thread, uint64_t address, void *buffer, size_t size);
bool tracee_write(const struct thread *thread, uint64_t address, const void *bytes, size_t size);
bool tracee_set_breakpoint(const struct thread *thread, const struct site *site, bool on);

/* Has a thread that is in no system call of its own make one, and returns the result. The signal that the
 * thread stopped for is lost, unless it is the SIGTRAP of `trap_info`. */
uint64_t tracee_system_call(const struct thread *thread, long number, const uint64_t arguments[6]);
/* Gives the site its detour, for which the thread may have to map a page. */
bool tracee_make_detour(const struct thread *thread, struct site *site);
/* After an exec: makes the thread, once it is let go, do the same exec again. */
void tracee_repeat_exec(const struct thread *thread);

#endif
