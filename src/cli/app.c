/* Android lets the shell count an app's events only as that app, and only if it is debuggable. So we copy
 * ourselves into the app's folder and run there through run-as. The copy can open none of the shell's files
 * and cannot be signalled, so it is handed its output, and a pipe whose end is its order to stop. */
#include "cli/app.h"

#include "cli/app_processes.h"
#include "cli/signals.h"
#include "os/child.h"
#include "os/file.h"
#include "os/setting.h"
#include "os/text.h"
#include "output/terminal.h"
#include "sources/adreno/meter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    RUN_AS_WORDS = 4
};

struct app {
    char *package;
    struct app_processes processes;
    char user[12];
    char program[PATH_MAX];
    bool through_run_as; /* root needs no run-as, and so no debuggable app */
};

static bool is_package_name(const char *name)
{
    return strspn(name, LETTERS) > 0 && name[strspn(name, LETTERS "0123456789_.")] == '\0';
}

static int explain_refusal(const struct app *app, int status, const char *said, struct mtp_error *err)
{
    if (status == -ENOENT) {
        mtp_fail(err, MTP_E_UNAVAILABLE, "--app is for Android, and there is no run-as here");
        return mtp_suggest(err, "use -p PID, or put --adb before the verb to measure on a phone");
    }
    if (status < 0)
        return mtp_fail_errno(err, status, "cannot start run-as");
    /* Older releases say "Package 'NAME' is unknown" and "Package 'NAME' is not debuggable". */
    if (strstr(said, "unknown package") || strstr(said, "is unknown")) {
        mtp_fail(err, MTP_E_UNAVAILABLE, "the app %s is not installed", app->package);
        return mtp_suggest(err, "'adb shell pm list packages' shows the names");
    }
    if (strstr(said, "not debuggable") || strstr(said, "not an application")) {
        mtp_fail(err, MTP_E_DENIED, "the app %s is not debuggable, so only root may count its own traffic",
                 app->package);
        return mtp_suggest(
            err, "use --adb with --frames, which gives the GPU's bytes and from Android 15 the whole "
                 "system's; or install a build with android:debuggable=\"true\", or use --adb --root");
    }
    return mtp_fail(err, MTP_E_DENIED, "cannot run as %s: %s", app->package, said);
}

/* The words that go before a command to run it as the app. Returns their end. */
static char **put_run_as(struct app *app, char **words)
{
    if (!app->through_run_as)
        return words;
    *words++ = "run-as";
    *words++ = app->package;
    if (app->processes.user) {
        snprintf(app->user, sizeof app->user, "%u", app->processes.user);
        *words++ = "--user";
        *words++ = app->user;
    }
    return words;
}

/* Runs a command of up to two arguments as the app. */
static int run_as(struct app *app, char *command, char *first, char *second, struct mtp_error *err)
{
    char *const rest[] = {command, first, second, NULL};
    char *words[RUN_AS_WORDS + MTP_COUNT(rest)];
    memcpy(put_run_as(app, words), rest, sizeof rest);
    char said[300];
    int status = mtp_child_output(words, said, sizeof said);
    return status ? explain_refusal(app, status, said, err) : 0;
}

static int prepare(struct app *app, struct mtp_error *err)
{
    char self[PATH_MAX];
    int rc = mtp_own_program(self, sizeof self);
    if (rc)
        return mtp_fail_errno(err, rc, "cannot find our own program");
    if (app_find_processes(app->package, app->through_run_as, &app->processes, err) ||
        (app->through_run_as && run_as(app, "true", NULL, NULL, err)))
        return err->code;
    if (!app->processes.pids[0]) {
        mtp_fail(err, MTP_E_UNAVAILABLE, "the app %s is not running", app->package);
        return mtp_suggest(err, "start it first, for example with 'adb shell monkey -p %s 1'", app->package);
    }
    if (!app->through_run_as) {
        mtp_copy(app->program, sizeof app->program, self);
        return 0;
    }
    snprintf(app->program, sizeof app->program, "./memtraffic-%d", (int)getpid());
    return run_as(app, "cp", self, app->program, err);
}

/* Qualcomm's policy lets the shell write the switch, and no app. It is put back when we exit, and if this
 * fails the inner run says that it is off. */
static void unlock_adreno(void)
{
    uint64_t is_on;
    if (mtp_read_u64(&is_on, MTP_ADRENO_SWITCH) == 0 && !is_on)
        mtp_setting_change(MTP_ADRENO_SWITCH, "1");
}

static bool has_flag(char **argv, const char *flag)
{
    for (; *argv && strcmp(*argv, "--") != 0; argv++)
        if (!strcmp(*argv, flag))
            return true;
    return false;
}

/* Waits for the inner run. A signal stops it, and so does the end of `input` unless that is negative. */
static int supervise(struct mtp_child *child, int *stop_fd, int input)
{
    for (;;) {
        int status = mtp_child_wait(child, false);
        if (status != -EAGAIN)
            return status;
        struct pollfd watched = {.fd = *stop_fd < 0 ? -1 : input, .events = POLLIN};
        char ignored[256];
        bool ended =
            signals_wait(&watched, 1, UINT64_MAX) > 0 && mtp_read(input, ignored, sizeof ignored) <= 0;
        if (signals_take_stop().number || ended)
            mtp_close(stop_fd);
    }
}

static int start_inner(struct app *app, int argc, char **argv, int output_fd, int stop_fd,
                       struct mtp_child *child)
{
    char number[16];
    char *const ours[] = {app->program,        argv[0],      "-p",
                          app->processes.pids, "--left-out", app->processes.left_out,
                          "--output-fd",       number,       "--stop-on-eof"};
    char **words = calloc(RUN_AS_WORDS + MTP_COUNT(ours) + (size_t)argc, sizeof *words);
    if (!words)
        return -ENOMEM;
    char **command = put_run_as(app, words);
    memcpy(command, ours, sizeof ours);
    memcpy(command + MTP_COUNT(ours), argv + 1, (size_t)(argc - 1) * sizeof *words);
    int inherited = dup(output_fd);
    snprintf(number, sizeof number, "%d", inherited);

    struct mtp_child_plan plan = {
        .argv = words, .streams = {stop_fd}, .own_group = true, .before_exec = signals_restore};
    int rc = inherited < 0 ? -errno : mtp_child_start(&plan, child);
    mtp_close(&inherited);
    free(words);
    return rc;
}

/* The inner run's exit status, or negative errno. */
static int run_inner(struct app *app, int argc, char **argv, int output_fd)
{
    int stop[2];
    if (pipe2(stop, O_CLOEXEC))
        return -errno;
    struct mtp_child child;
    int status = start_inner(app, argc, argv, output_fd, stop[0], &child);
    close(stop[0]);
    if (status == 0)
        status = supervise(&child, &stop[1], has_flag(argv, "--stop-on-eof") ? STDIN_FILENO : -1);
    mtp_close(&stop[1]);
    return status;
}

int app_run(const char *package, int argc, char **argv, struct output *output)
{
    if (!is_package_name(package))
        return complain(EXIT_USAGE, "--app: '%s' is not a package name, such as com.example.app", package);
    struct app app = {.package = (char *)package, .through_run_as = geteuid() != 0};
    struct mtp_error err;
    signals_install();
    if (prepare(&app, &err))
        return complain_of(&err);
    if (app.through_run_as && has_flag(argv, "--unlock"))
        unlock_adreno();
    int status =
        output_begin(output, &err) ? complain_of(&err) : run_inner(&app, argc, argv, fileno(output->stream));
    if (app.through_run_as && run_as(&app, "rm", app.program, NULL, &err))
        complain(0, "%s is left in the app's folder: %s", app.program, err.reason);
    if (status < 0)
        return complain(EXIT_OUR_FAULT, "cannot start the run for %s: %s", package, strerror(-status));
    return status;
}
