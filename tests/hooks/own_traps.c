/* Uses SIGTRAP around calls of `tick`, and prints all that it can see of the signal. It must print the same
 * with a breakpoint there. Each argument names a step. */
#define _GNU_SOURCE 1
#include "steps.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char *self;
static atomic_int caught, last_code, working, done;

__attribute__((noinline, used)) static void tick(void)
{
    __asm__ volatile("");
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    caught += number == SIGTRAP && context;
    last_code = info->si_code;
}

static void show(void)
{
    sigset_t mask, pending;
    struct sigaction action;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    sigpending(&pending);
    sigaction(SIGTRAP, NULL, &action);
    const char *kind = action.sa_handler == SIG_DFL   ? "default"
                       : action.sa_handler == SIG_IGN ? "ignored"
                                                      : "handled";
    dprintf(STDOUT_FILENO, "%s flags=%x blocked=%d pending=%d caught=%d code=%d\n", kind, action.sa_flags,
            sigismember(&mask, SIGTRAP), sigismember(&pending, SIGTRAP), caught, last_code);
}

static void handle(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
}

static void tick_and_show(int number)
{
    (void)number;
    tick();
    show();
}

static void handle_with_calls(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = tick_and_show}, NULL);
}

static void handle_once(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESETHAND},
              NULL);
}

static void ignore(void)
{
    signal(SIGTRAP, SIG_IGN);
}

/* As Android's handler of crashes does before it sends the signal again. */
static void reset_unseen(void)
{
    syscall(SYS_rt_sigaction, SIGTRAP, (long[4]){0}, NULL, 8);
}

static void change_mask(int how, int only)
{
    sigset_t set;
    (only ? sigemptyset : sigfillset)(&set);
    if (only)
        sigaddset(&set, only);
    pthread_sigmask(how, &set, NULL);
}

static void block(void)
{
    change_mask(SIG_BLOCK, SIGTRAP);
}

static void block_all(void)
{
    change_mask(SIG_SETMASK, 0);
}

static void block_all_unseen(void)
{
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){-1}, NULL, 8);
}

static void unblock(void)
{
    change_mask(SIG_UNBLOCK, SIGTRAP);
}

static void send(void)
{
    raise(SIGTRAP);
}

static void crash(void)
{
#ifdef __x86_64__
    __asm__ volatile("int3");
#else
    __builtin_trap();
#endif
}

static void in_handler(void)
{
    struct sigaction action = {.sa_handler = tick_and_show};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
}

static void in_child(void)
{
    if (fork() == 0) {
        show();
        execl(self, self, "tick", "show", NULL);
    }
    wait(NULL);
}

static void *work(void *unused)
{
    tick();
    for (working++; !done; usleep(20))
        tick();
    return unused;
}

static pthread_t workers[2];

/* They inherit a full mask, as those of most thread pools do. */
static void start_workers(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (int i = 0; i < 2; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    while (working < 2)
        usleep(100);
}

static void send_often(void)
{
    for (int i = 0; i < 100; i++)
        send();
}

static void end_workers(void)
{
    done = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
}

static void serve(void)
{
    for (char letter; read(STDIN_FILENO, &letter, 1) == 1; dprintf(STDOUT_FILENO, "done\n")) {
        tick();
        send();
    }
}

int main(int argc, char **argv)
{
    const struct step steps[] = {STEP(tick),         STEP(show),
                                 STEP(handle),       STEP(handle_with_calls),
                                 STEP(handle_once),  STEP(ignore),
                                 STEP(reset_unseen), STEP(block),
                                 STEP(block_all),    STEP(block_all_unseen),
                                 STEP(unblock),      STEP(send),
                                 STEP(crash),        STEP(in_handler),
                                 STEP(in_child),     STEP(start_workers),
                                 STEP(send_often),   STEP(end_workers),
                                 STEP(serve),        {0}};
    self = argv[0];
    take_steps(steps, argc, argv);
    return 0;
}
