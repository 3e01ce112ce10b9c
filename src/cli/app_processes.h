/* Which running processes are an Android app's. */
#ifndef MTP_CLI_APP_PROCESSES_H
#define MTP_CLI_APP_PROCESSES_H

#include "os/error.h"

struct app_processes {
    char pids[1024];    /* as -p takes them */
    unsigned user;      /* Android's number for the owner, a work profile and so on */
    char left_out[200]; /* the names of that user's processes that run-as cannot reach, or "" */
};

/* With `through_run_as`, only those of one user, and none that is isolated. It succeeds with no `pids` if
 * the app is not running. */
int app_find_processes(const char *package, bool through_run_as, struct app_processes *found,
                       struct mtp_error *err);

#endif
