/* The flags that `stat` and `record` share: what to measure, and where to write. */
#ifndef MTP_CLI_RUN_OPTIONS_H
#define MTP_CLI_RUN_OPTIONS_H

#include "cli/args.h"
#include "core/session.h"
#include "hooks/hook_list.h"
#include "output/output.h"
#include "result/checks.h"

#define MAX_TARGET_IDS 256
#define FIRST_VERB_FLAG 100 /* a verb's own flags have ids from here on */

struct run_options {
    struct mtp_session_config config;
    char sources[512];
    pid_t ids[MAX_TARGET_IDS];
    const char *target_flag;
    struct mtp_event_request *events;
    struct mtp_cpuset event_cpus; /* of the latest --cpu */
    unsigned group_count;
    uint64_t duration_ns; /* 0: no limit */
    uint64_t interval_ns;
    bool free_devfreq_counters, stop_on_eof;
    bool model_as_fallback;
    bool traced; /* --adb adds a trace's rows and regions, and so is the one to tell what is lacking */
    const char *app;
    const char *left_out; /* the app's processes that are not among the targets, or NULL */
    const char *output_path;
    int output_fd; /* or 0 */
    struct checks checks;
    struct hook_list hooks;
    char **app_argv; /* the command line without --app and -o */
    int app_argc;
};

extern const struct flag run_flags[];

/* Handles the shared flags, and returns the id of the next of the verb's own, ARGS_DONE or ARGS_EXIT. */
int run_options_next(struct run_options *options, struct args *args);
void run_options_free(struct run_options *options);

/* These return 0, or an exit status after a complaint. */
/* Standard error unless a flag says otherwise. */
int run_options_open_output(const struct run_options *options, enum earlier_file earlier,
                            struct output *output);
/* For --app: the whole run, inside the app's sandbox. */
int run_in_app(const struct run_options *options, struct output *output);

#endif
