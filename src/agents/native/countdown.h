/* Each thread's count of the bytes left until its next sample. It is inline, since it is all that most calls
 * of malloc do. */
#ifndef MTP_AGENTS_NATIVE_COUNTDOWN_H
#define MTP_AGENTS_NATIVE_COUNTDOWN_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Counts that are not a number of bytes. */
enum {
    NEW_THREAD = 0,
    RECORDING = -1, /* whatever the unwinder allocates is not the program's */
};

#ifdef MEMTRAFFIC_THREAD_KEY
/* Before Android 10, thread-local variables are emulated, with malloc. */
extern pthread_key_t countdown_key __attribute__((visibility("hidden")));

static inline bool countdown_create(void)
{
    return pthread_key_create(&countdown_key, NULL) == 0;
}

static inline intptr_t countdown_get(void)
{
    return (intptr_t)pthread_getspecific(countdown_key);
}

static inline void countdown_set(intptr_t value)
{
    pthread_setspecific(countdown_key, (void *)value);
}
#else
extern _Thread_local intptr_t countdown __attribute__((visibility("hidden"), tls_model("initial-exec")));

static inline bool countdown_create(void)
{
    return true;
}

static inline intptr_t countdown_get(void)
{
    return countdown;
}

static inline void countdown_set(intptr_t value)
{
    countdown = value;
}
#endif

#endif
