/* The mem_latency governors of older Snapdragons, which hold core counters. */
#ifndef MTP_CLI_DEVFREQ_H
#define MTP_CLI_DEVFREQ_H

#include "os/error.h"

bool devfreq_holds_counters(void);
/* Switches them to `performance` until we exit. If there is none, it says so and succeeds. */
int devfreq_free_counters(struct mtp_error *err);

#endif
