/* The breakpoints of an address space. */
#ifndef MTP_HOOKS_SITES_H
#define MTP_HOOKS_SITES_H

#include "hooks/tracer.h"

struct site *site_find(const struct space *space, uint64_t address);
/* Plants a breakpoint unless there is one. It may move other sites. NULL after a warning. */
struct site *site_plant(const struct thread *thread, uint64_t address);
void site_plant_entry(const struct thread *thread, uint64_t address, uint64_t hooks);
void site_lift(const struct thread *thread, struct site *site);

/* Forgets the sites whose code has gone. True if there were any. */
bool sites_drop_stale(const struct thread *thread);
/* For the child of a fork, which `thread` is. */
void sites_inherit(const struct thread *thread, const struct space *parent);

#endif
