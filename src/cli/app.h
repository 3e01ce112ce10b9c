/* --app: running inside a debuggable Android app's sandbox. */
#ifndef MTP_CLI_APP_H
#define MTP_CLI_APP_H

/* `argv` runs from the verb on, without --app and -o. The result is the exit status. */
int app_run(const char *package, int argc, char **argv, int output_fd);

#endif
