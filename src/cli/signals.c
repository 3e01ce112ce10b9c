#include "cli/signals.h"

#include "os/clock.h"
#include "os/setting.h"
#include "os/tracefs.h"

#include <signal.h>

static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGWINCH};
static const int ignored[] = {SIGPIPE, SIGXFSZ};
/* Every other signal kills by default. */
static const int harmless[] = {SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG};

static volatile sig_atomic_t stop_number, stop_from_terminal, child_changed, resized;
static sigset_t original_mask, waiting_mask, originally_ignored;
static void (*volatile before_death)(void);

static void on_caught(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number == SIGCHLD) {
        child_changed = 1;
    } else if (number == SIGWINCH) {
        resized = 1;
    } else {
        stop_number = number;
        stop_from_terminal = info->si_code == SI_KERNEL && number != SIGHUP;
    }
}

static void on_fatal(int number)
{
    if (before_death)
        before_death();
    mtp_settings_restore_all(); // NOLINT(bugprone-signal-handler)
    mtp_trace_abandon_all();    // NOLINT(bugprone-signal-handler)
    raise(number);
}

static bool replace_action(int number, const struct sigaction *action, struct sigaction *old)
{
    bool replaced = sigaction(number, action, old) == 0;
    if (replaced && old->sa_handler == SIG_IGN)
        sigaddset(&originally_ignored, number);
    return replaced;
}

/* Those that already have an action, ours or a sanitizer's, keep it. */
static void catch_fatal_signals(void)
{
    struct sigaction action = {.sa_handler = on_fatal, .sa_flags = (int)SA_RESETHAND};
    for (int number = 1; number <= SIGRTMAX; number++) {
        bool kills = true;
        for (size_t i = 0; i < MTP_COUNT(harmless); i++)
            kills &= number != harmless[i];
        struct sigaction old;
        if (kills && sigaction(number, &action, &old) == 0 && old.sa_handler != SIG_DFL)
            sigaction(number, &old, NULL);
    }
}

void signals_install(void)
{
    struct sigaction old;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigemptyset(&originally_ignored);
    struct sigaction action = {.sa_sigaction = on_caught, .sa_flags = SA_SIGINFO | SA_NOCLDSTOP};
    for (size_t i = 0; i < MTP_COUNT(caught); i++)
        sigaddset(&blocked, caught[i]);
    sigprocmask(SIG_BLOCK, &blocked, &original_mask);
    waiting_mask = original_mask;
    for (size_t i = 0; i < MTP_COUNT(caught); i++) {
        sigdelset(&waiting_mask, caught[i]);
        /* Under nohup, a hang-up must not end the run. */
        if (replace_action(caught[i], &action, &old) && caught[i] == SIGHUP && old.sa_handler == SIG_IGN)
            sigaction(SIGHUP, &old, NULL);
    }
    action = (struct sigaction){.sa_handler = SIG_IGN};
    for (size_t i = 0; i < MTP_COUNT(ignored); i++)
        replace_action(ignored[i], &action, &old);
    catch_fatal_signals();
}

void signals_before_death(void (*clean_up)(void))
{
    before_death = clean_up;
}

static void restore_actions(const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        signal(numbers[i], sigismember(&originally_ignored, numbers[i]) ? SIG_IGN : SIG_DFL);
}

void signals_restore(void)
{
    restore_actions(caught, MTP_COUNT(caught));
    restore_actions(ignored, MTP_COUNT(ignored));
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

int signals_wait(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
    struct timespec timeout = mtp_timespec(mtp_rise(mtp_now_ns(), deadline_ns));
    int ready = ppoll(fds, count, deadline_ns == UINT64_MAX ? NULL : &timeout, &waiting_mask);
    if (ready > 0) {
        /* ppoll delivers no signal when a descriptor is ready, and a busy one must not hide Ctrl-C. */
        ppoll(NULL, 0, &(struct timespec){0}, &waiting_mask);
        return ready;
    }
    for (size_t i = 0; i < count; i++)
        fds[i].revents = 0;
    return 0;
}

struct stop_signal signals_take_stop(void)
{
    struct stop_signal stop = {.number = stop_number, .from_terminal = stop_from_terminal};
    stop_number = 0;
    return stop;
}

static bool take(volatile sig_atomic_t *flag)
{
    bool was_set = *flag;
    *flag = 0;
    return was_set;
}

bool signals_take_child(void)
{
    return take(&child_changed);
}

bool signals_take_resize(void)
{
    return take(&resized);
}
