/* The program's signals. They wake a wait instead of killing us, so that every run ends in order. */
#ifndef MTP_CLI_SIGNALS_H
#define MTP_CLI_SIGNALS_H

#include "os/base.h"

#include <poll.h>

/* Catches INT, TERM, HUP, QUIT, CHLD and WINCH, ignores PIPE and XFSZ, and puts system settings back on any
 * other fatal one. */
void signals_install(void);
/* One more thing to put back then. It must be safe in a signal handler. */
void signals_before_death(void (*clean_up)(void));
/* In a child before its exec: gives it the signal state that we were started with. */
void signals_restore(void);
/* poll() until `deadline_ns` on mtp_now_ns()'s clock, or UINT64_MAX. A caught signal, even an earlier one,
 * ends it. Returns the number of ready descriptors. */
int signals_wait(struct pollfd *fds, size_t count, uint64_t deadline_ns);

struct stop_signal {
    int number;         /* INT, TERM, HUP or QUIT; 0 if none came */
    bool from_terminal; /* so our whole process group had it */
};

/* Each of these reports what arrived during signals_wait, once. */
struct stop_signal signals_take_stop(void);
bool signals_take_child(void);
bool signals_take_resize(void);

#endif
