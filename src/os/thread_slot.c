#include "os/thread_slot.h"

#include <stdatomic.h>
#include <stdlib.h>

static bool make_key(struct mtp_thread_slot *slot)
{
    pthread_key_t key;
    uintptr_t none = 0;
    /* The destructor is the C library's, so it outlives a library of ours that is unloaded. */
    if (pthread_key_create(&key, free))
        return false;
    if (!atomic_compare_exchange_strong(&slot->key_plus_one, &none, (uintptr_t)(unsigned)key + 1))
        pthread_key_delete(key);
    return true;
}

void *mtp_thread_slot(struct mtp_thread_slot *slot, size_t size)
{
    if (!slot->key_plus_one && !make_key(slot))
        return NULL;
    pthread_key_t key = (pthread_key_t)(slot->key_plus_one - 1);
    void *memory = pthread_getspecific(key);
    if (!memory && (memory = calloc(1, size)) && pthread_setspecific(key, memory)) {
        free(memory);
        return NULL;
    }
    return memory;
}
