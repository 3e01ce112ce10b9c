#include "link/exchange.h"

#include "link/kernel.h"
#include "os/file.h"
#include "os/thread.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static void read_and_publish(struct mtp_exchange_thread *self, unsigned reads)
{
    const struct mtp_link_totals *totals = self->totals;
    struct mtp_link_exchange *exchange = self->exchange;
    if (!totals->read(totals->user, reads, self->reading))
        exchange->perf_outdated = 1;
    if (reads != MTP_READS_PERIODIC)
        mtp_link_publish(&exchange->published, exchange->readings, self->reading,
                         totals->welcome.total_count * sizeof *self->reading);
}

static void *serve(void *user)
{
    struct mtp_exchange_thread *self = user;
    struct mtp_link_exchange *exchange = self->exchange;
    uint32_t answered = 0;
    uint64_t due_ns = mtp_now_ns() + MTP_LINK_PERIOD_NS;
    while (!self->stopping) {
        uint32_t asked = exchange->asked;
        if (asked != answered) {
            read_and_publish(self, MTP_READS_ASKED | (exchange->wants_perf ? MTP_READS_PERF : 0));
            exchange->answered = answered = asked;
            mtp_futex_wake(&exchange->answered);
        }
        if (mtp_now_ns() >= due_ns) {
            read_and_publish(self, MTP_READS_PERIODIC);
            due_ns = mtp_now_ns() + MTP_LINK_PERIOD_NS;
        }
        mtp_futex_wait(&exchange->asked, answered, mtp_rise(mtp_now_ns(), due_ns));
    }
    return NULL;
}

static void release(struct mtp_exchange_thread *self)
{
    self->totals->share_kgsl(self->totals->user, NULL);
    if (self->exchange)
        munmap(self->exchange, mtp_link_exchange_size(&self->totals->welcome));
    mtp_close(&self->fd);
    free(self->reading);
    *self = (struct mtp_exchange_thread){0};
}

bool mtp_exchange_start(struct mtp_exchange_thread *self, const struct mtp_link_totals *totals)
{
    if (self->exchange)
        return true;
    size_t size = mtp_link_exchange_size(&totals->welcome);
    size_t reading_size = (totals->welcome.total_count + 1) * sizeof *self->reading;
    self->totals = totals;
    self->reading = malloc(reading_size);
    self->fd = (int)syscall(SYS_memfd_create, "memtraffic-exchange", MTP_MEMFD_CLOEXEC_AND_SEALING);
    /* Sealed, because a program that shrank the file could crash us. */
    if (self->reading && self->fd >= 0 && ftruncate(self->fd, (off_t)size) == 0 &&
        fcntl(self->fd, MTP_ADD_SEALS, MTP_SEAL_SHRINK) == 0 &&
        (self->exchange = mtp_kernel_map(size, self->fd))) {
        memset(self->reading, 0xff, reading_size);
        totals->share_kgsl(totals->user, &self->exchange->kgsl);
        /* What went wrong before the first marker is then known to be none of its business. */
        read_and_publish(self, MTP_READS_PERIODIC);
        if (mtp_thread_start(&self->thread, serve, self) == 0)
            return true;
    }
    release(self);
    return false;
}

void mtp_exchange_stop(struct mtp_exchange_thread *self)
{
    if (!self->exchange)
        return;
    self->stopping = true;
    self->exchange->asked++;
    mtp_futex_wake(&self->exchange->asked);
    pthread_join(self->thread, NULL);
    release(self);
}
