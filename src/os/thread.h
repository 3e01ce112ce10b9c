/* Threads of our own inside somebody's program. An int result is 0 or negative errno. */
#ifndef MTP_OS_THREAD_H
#define MTP_OS_THREAD_H

#include <pthread.h>

/* The thread takes none of the program's signals. */
int mtp_thread_start(pthread_t *thread, void *(*run)(void *user), void *user);
/* Keeps the calling thread on one CPU. */
int mtp_thread_pin(int cpu);

#endif
