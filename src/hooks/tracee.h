/* What is done to a thread that ptrace has stopped. */
#ifndef MTP_HOOKS_TRACEE_H
#define MTP_HOOKS_TRACEE_H

#include "hooks/machine.h"

/* For a new space. The file stays usable if the program later makes itself undumpable, which ptrace's own
 * reads and writes do not. Those serve where it cannot be opened, as under run-as. */
void tracee_open_memory(const struct thread *thread);
size_t tracee_read(const struct thread *thread, uint64_t address, void *buffer, size_t size);
bool tracee_set_breakpoint(const struct thread *thread, const struct site *site, bool on);

/* Gives the site its detour, for which the thread may have to map a page. `registers` are the thread's at the
 * trap. */
bool tracee_make_detour(const struct thread *thread, const struct registers *registers, struct site *site);
/* After an exec: makes the thread, once it is let go, do the same exec again. */
void tracee_repeat_exec(const struct thread *thread);

#endif
