/* The program and libraries that a process has mapped. */
#ifndef MTP_HOOKS_MODULES_H
#define MTP_HOOKS_MODULES_H

#include "hooks/tracer.h"
#include "sampling/maps.h"

struct mappings {
    struct mapping *items; /* by address */
    size_t count;
    char *text;
};

/* None if the thread has gone. */
struct mappings mappings_read(pid_t tid);
void mappings_free(struct mappings *mappings);

/* Plants the hooks' breakpoints in the modules that are new. Until the process `has_run`, nothing in it is
 * relocated. */
void modules_scan(const struct thread *thread, bool has_run);

#endif
