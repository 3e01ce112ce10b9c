/* From the breakpoints that a thread hits to the instances of regions. */
#ifndef MTP_HOOKS_CALLS_H
#define MTP_HOOKS_CALLS_H

#include "hooks/tracer.h"

/* The thread is at a site. This may move the sites, or lift that one. */
void calls_on_breakpoint(struct thread *thread, const struct stop *stop);
/* The thread will report nothing more, so its open calls stay unfinished. */
void calls_forget(struct thread *thread);

#endif
