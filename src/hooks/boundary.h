/* The tracer's use of the link: the totals at a boundary, sent as a marker of the thread that crossed it. */
#ifndef MTP_HOOKS_BOUNDARY_H
#define MTP_HOOKS_BOUNDARY_H

#include "hooks/tracer.h"

struct mtp_marker;

/* The totals now, or NULL if memtraffic has gone. */
struct mtp_marker *boundary_read(const struct thread *thread, pid_t tid, uint32_t ends, uint32_t begins);
/* Frees it. NULL is ignored. */
void boundary_send(struct mtp_marker *marker, const char *region);
/* Tells memtraffic of a site with a detour, once, so that samples there are not blamed on the program. */
void boundary_announce(const struct thread *thread, struct site *site);

#endif
