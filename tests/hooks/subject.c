/* A program that knows nothing of memtraffic. Each argument names a step; cases.py says what they should
 * give. */
#define _GNU_SOURCE 1
#include "runtime.h"
#include "spend.h"
#include "steps.h"

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>

#define KEPT __attribute__((noinline, used))

static char *self;
static volatile int counter;

KEPT static void work(void)
{
    spend(2);
}

KEPT static void tick(void)
{
    __sync_fetch_and_add(&counter, 1);
}

static void calls(void)
{
    for (int i = 0; i < 3; i++) {
        spend(1);
        work();
    }
    spend(1);
}

static void pong(int depth);

KEPT static void ping(int depth) // NOLINT(misc-no-recursion)
{
    spend(1);
    if (depth)
        pong(depth - 1);
}

/* The last call is a jump, so ping is entered again with the stack as it was. */
KEPT static void pong(int depth) // NOLINT(misc-no-recursion)
{
    ping(depth);
    if (depth)
        ping(0);
}

static void recursion(void)
{
    ping(counter + 2);
    ping(counter + 2);
}

static void in_threads(void *(*run)(void *), int count)
{
    pthread_t threads[4];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *spend_one(void *unused)
{
    spend(1);
    return unused;
}

KEPT static void delegate(void)
{
    in_threads(spend_one, 3);
}

static void *tick_often(void *unused)
{
    for (int i = 0; i < 50; i++)
        tick();
    return unused;
}

static void race(void)
{
    in_threads(tick_often, 4);
    if (counter != 200)
        errx(1, "%d ticks", counter);
}

static void wait_for_child(void)
{
    int status;
    if (wait(&status) < 0 || status)
        errx(1, "a child failed");
}

static void *exec_from_thread(void *unused)
{
    execl(self, self, "work", NULL);
    return unused;
}

/* The child leaves by its parent's return address, but the call is not its own. */
KEPT static pid_t split(void)
{
    return fork();
}

static void children(void)
{
    work();
    if (split() == 0) {
        work();
        in_threads(exec_from_thread, 1);
    }
    wait_for_child();
    posix_spawn(NULL, self, NULL, NULL, (char *[]){self, "work", NULL}, environ);
    wait_for_child();
    work();
}

static jmp_buf outside;

KEPT static void leap(jmp_buf target)
{
    longjmp(target, 1);
}

KEPT static void risky(int leaves)
{
    jmp_buf inside;
    spend(1);
    if (!setjmp(inside))
        leap(leaves ? outside : inside);
    spend(1);
}

static void jumps(void)
{
    for (counter = 0; counter < 5; counter++)
        if (!setjmp(outside))
            risky(counter % 2);
}

static void plugin(void)
{
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);
        if (!library)
            errx(1, "%s", dlerror());
        ((void (*)(void))dlsym(library, "plugin_run"))();
        dlclose(library);
    }
}

#ifdef __GLIBC__
KEPT static void chosen(void)
{
    spend(2);
    counter = 0;
}

KEPT static void (*choose(void))(void)
{
    return chosen;
}

void dispatched(void) __attribute__((ifunc("choose")));
#else
#define dispatched work
#endif

static void ifunc(void)
{
    dispatched();
    dispatched();
}

/* awkward.S: each begins with, or has after its call, an instruction that depends on where it lies. */
long starts_with_load(long), starts_with_address(long), starts_with_jump(long), starts_with_test(long);
long calls_in_every_way(long), returns_into_a_loop(long), starts_with_loop(long), is_caught(long);

static void awkward(void)
{
    if (starts_with_load(0) != 42 || *(long *)starts_with_address(0) != 42 || starts_with_jump(0) != 42 ||
        starts_with_test(0) != 42 || starts_with_test(7) != 7 || calls_in_every_way(0) != 6 ||
        returns_into_a_loop(3000000) != 0 || starts_with_loop(5) || starts_with_loop(5) || is_caught(0) != 1)
        errx(1, "an instruction did something else");
}

/* Nobody waits for the prompt's first part. Sampling costs 1 MB, and is no part of a token. */
static void generate(void)
{
    llama_decode(NULL, (struct llama_batch){8, 0});
    spend(1);
    for (int i = 0; i < 4; i++) {
        llama_decode(NULL, (struct llama_batch){i ? 1 : 5, 1});
        ggml_backend_sched_synchronize();
        spend(1);
        ggml_backend_sched_synchronize();
    }
}

/* An encode is no instance, and each batch has its own count. */
static void process(void)
{
    struct llama_batch prompt = {0}, next = {0};
    llama_batch_ext_add_token(&next);
    for (int i = 0; i < 3; i++)
        llama_batch_ext_add_token(&prompt);
    llama_process(NULL, 0, &prompt);
    for (int i = 0; i < 3; i++) {
        llama_process(NULL, 1, i ? &next : &prompt);
        ggml_backend_sched_synchronize();
        llama_batch_ext_clear(&next);
        llama_batch_ext_add_token(&next);
    }
}

KEPT static void eglSwapBuffers(void)
{
    counter++;
}

KEPT static void eglSwapBuffersWithDamageKHR(void)
{
    eglSwapBuffers();
    counter++;
}

/* Only the last two presents are handed on. */
static void frames(void)
{
    for (int i = 0; i < 9; i++) {
        spend(1);
        (i < 7 ? eglSwapBuffers : eglSwapBuffersWithDamageKHR)();
    }
}

static void on_signal(int number)
{
    dprintf(STDOUT_FILENO, "signal %d\n", number);
    tick();
}

static void signals(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER}, NULL);
    tick();
    raise(SIGUSR1);
    raise(SIGTRAP);
    printf("%s\n", getenv("LD_PRELOAD"));
    fflush(stdout);
    raise(SIGUSR2);
}

static void *tick_for_ever(void *unused)
{
    while (counter >= 0) {
        tick();
        counter = 0;
        usleep(50);
    }
    return unused;
}

static void busy(void)
{
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, tick_for_ever, NULL);
}

/* Works once for each line, and tells of a wait that was cut short. */
static void serve(void)
{
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
    for (char letter;;) {
        while (epoll_wait(poller, &event, 1, -1) < 0)
            warn("epoll_wait");
        if (read(STDIN_FILENO, &letter, 1) != 1)
            return;
        work();
        dispatched();
        dprintf(STDOUT_FILENO, "done\n");
    }
}

static void undumpable(void)
{
    work();
    prctl(PR_SET_DUMPABLE, 0);
    if (fork() == 0) {
        calls();
        ping(0);
        _exit(prctl(PR_GET_DUMPABLE));
    }
    wait_for_child();
    calls();
}

#ifdef __GLIBC__
KEPT static void pause_coroutine(void)
{
    ucontext_t here;
    swapcontext(&here, &here);
    spend(1);
}
#else
#define pause_coroutine work
#endif

static void identity(void)
{
    printf("%d\n", (int)geteuid());
}

int main(int argc, char **argv)
{
    const struct step steps[] = {STEP(work),     STEP(undumpable), STEP(pause_coroutine), STEP(generate),
                                 STEP(frames),   STEP(process),    STEP(calls),           STEP(recursion),
                                 STEP(delegate), STEP(race),       STEP(children),        STEP(jumps),
                                 STEP(plugin),   STEP(ifunc),      STEP(awkward),         STEP(signals),
                                 STEP(busy),     STEP(serve),      STEP(identity),        {0}};
    self = argv[0];
    take_steps(steps, argc, argv);
    return 0;
}
