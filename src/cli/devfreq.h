#ifndef MTP_CLI_DEVFREQ_H
#define MTP_CLI_DEVFREQ_H

#include "os/error.h"

/* Qualcomm's mem_latency governors hold core counters. This switches them to `performance` until we exit. */
int devfreq_free_counters(struct mtp_error *err);

#endif
