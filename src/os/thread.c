#include "os/thread.h"

#include "os/cpuset.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>

int mtp_thread_start(pthread_t *thread, void *(*run)(void *user), void *user)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    bool masked = pthread_sigmask(SIG_SETMASK, &all, &before) == 0;
    int errnum = pthread_create(thread, NULL, run, user);
    if (masked)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -errnum;
}

/* Not CPU_SET: 32-bit bionic's holds only 32 CPUs. */
int mtp_thread_pin(int cpu)
{
    enum {
        WORD_BITS = 8 * sizeof(long)
    };
    unsigned long mask[MTP_MAX_CPUS / WORD_BITS] = {0};
    mask[cpu / WORD_BITS] = 1UL << cpu % WORD_BITS;
    return sched_setaffinity(0, sizeof mask, (void *)mask) ? -errno : 0;
}
