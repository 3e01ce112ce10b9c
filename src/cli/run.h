/* One measured run: its session, its command and its marked programs.
 *
 * The steps are open, start, wait until that returns false, stop and close. Those that return int give 0, or
 * an exit status after a complaint. run_close follows run_open even if that fails. */
#ifndef MTP_CLI_RUN_H
#define MTP_CLI_RUN_H

#include "cli/descendants.h"
#include "cli/run_options.h"
#include "hooks/hooks.h"
#include "link/server.h"
#include "os/child.h"

struct run {
    /* Set these, and zero the rest. */
    const struct run_options *options;
    char *const *env; /* more NAME=value for the command, or NULL */
    bool command_output_to_stderr;
    const char *link_address; /* one that a process has been given already, or NULL */

    /* After run_open a command is held before its exec. */
    struct measurement measured;
    struct mtp_link_server server;
    struct mtp_error server_failure;
    struct mtp_child child;
    struct hooks hooks;
    struct descendants descendants;
    bool interrupted; /* by a signal or by the end of the input */
    bool timed_out;
    bool only_for_regions; /* no source works */
    uint64_t end_ns, kill_ns, next_look_ns;
};

/* Optional before run_open, for those who need the link's address early. NULL if there is none. */
const char *run_listen(struct run *run);
int run_open(struct run *run);
int run_start(struct run *run);
/* Serves the marked programs until `deadline_ns`. False once the run is over. */
bool run_wait(struct run *run, uint64_t deadline_ns);
void run_stop(struct run *run);
/* The verb's exit status, before budgets. */
int run_status(struct run *run);
void run_close(struct run *run);

#endif
