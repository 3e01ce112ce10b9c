/* Memory for each thread, without ELF TLS, which Android before 10 loads wrongly or not at all. */
#ifndef MTP_OS_THREAD_SLOT_H
#define MTP_OS_THREAD_SLOT_H

#include "os/base.h"

#include <pthread.h>

/* Starts as zero. */
struct mtp_thread_slot {
    _Atomic uintptr_t key_plus_one;
};

/* This thread's `size` bytes, which are zero at first and are freed when it ends. NULL if there are none. */
void *mtp_thread_slot(struct mtp_thread_slot *slot, size_t size);

#endif
