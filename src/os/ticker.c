#include "os/ticker.h"

#include "os/clock.h"
#include "os/thread.h"

static void *run_ticker(void *argument)
{
    struct mtp_ticker *ticker = argument;
    uint64_t due_ns = mtp_clock_ns(CLOCK_MONOTONIC) + ticker->period_ns;
    pthread_mutex_lock(&ticker->lock);
    while (ticker->running) {
        struct timespec due = mtp_timespec(due_ns);
        if (pthread_cond_timedwait(&ticker->wake, &ticker->lock, &due) == 0 || !ticker->running)
            continue;
        pthread_mutex_unlock(&ticker->lock);
        ticker->tick(ticker->user);
        due_ns = mtp_next_tick(due_ns, ticker->period_ns, mtp_clock_ns(CLOCK_MONOTONIC));
        pthread_mutex_lock(&ticker->lock);
    }
    pthread_mutex_unlock(&ticker->lock);
    return NULL;
}

static void release(struct mtp_ticker *ticker)
{
    pthread_cond_destroy(&ticker->wake);
    pthread_mutex_destroy(&ticker->lock);
    ticker->running = false;
}

int mtp_ticker_start(struct mtp_ticker *ticker, uint64_t period_ns, void (*tick)(void *user), void *user)
{
    *ticker = (struct mtp_ticker){.tick = tick, .user = user, .period_ns = period_ns, .running = true};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&ticker->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&ticker->lock, NULL);

    int rc = mtp_thread_start(&ticker->thread, run_ticker, ticker);
    if (rc)
        release(ticker);
    return rc;
}

void mtp_ticker_stop(struct mtp_ticker *ticker)
{
    if (!ticker->running)
        return;
    pthread_mutex_lock(&ticker->lock);
    ticker->running = false;
    pthread_cond_signal(&ticker->wake);
    pthread_mutex_unlock(&ticker->lock);
    pthread_join(ticker->thread, NULL);
    release(ticker);
}
