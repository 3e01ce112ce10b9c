/* record --stacks and --objects. The steps come in this order, and do nothing if neither flag was given.
 * Those that return int give 0, or an exit status after a complaint. */
#ifndef MTP_CLI_RECORD_STACKS_H
#define MTP_CLI_RECORD_STACKS_H

#include "cli/run.h"
#include "result/recording.h"
#include "sampling/preload.h"
#include "sampling/sampler.h"

/* It starts zeroed, and the flags fill the first part. */
struct attribution {
    bool stacks, objects;
    struct sample_event event; /* its name is empty unless one was asked for */
    uint64_t period, large_bytes;

    struct sampler sampler;
    struct preload preload;
};

/* Whether there is a command to load agents into. Beside -p, a command only says how long to measure. */
bool attribution_measures_command(const struct mtp_request *request);

/* Before run_open: adds what is needed to the options and to the command's environment. */
int attribution_prepare(struct attribution *attribution, struct run_options *options, struct run *run);
/* After run_open, while a command is held. */
int attribution_open(struct attribution *attribution, const struct run *run);
/* After the recording's header. */
void attribution_begin(struct attribution *attribution, struct recording *recording, struct run *run);
/* Every ATTRIBUTION_EVERY_NS, and with `last` after run_stop. */
void attribution_drain(struct attribution *attribution, struct recording *recording, bool last);
void attribution_close(struct attribution *attribution);

#define ATTRIBUTION_EVERY_NS UINT64_C(20000000)

#endif
