/* --app: running inside a debuggable Android app's sandbox. */
#ifndef MTP_CLI_APP_H
#define MTP_CLI_APP_H

#include "output/output.h"

/* `argv` runs from the verb on, without --app and -o. `output` is begun only if the run can start.
 * The result is the exit status. */
int app_run(const char *package, int argc, char **argv, struct output *output);

#endif
