/* The system calls that the link makes inside a measured program. They go past the C library, whose mmap may
 * be a recorder's own, and whose read, poll and close are points at which a thread can be cancelled. */
#ifndef MTP_LINK_KERNEL_H
#define MTP_LINK_KERNEL_H

#include "os/clock.h"
#include "os/socket.h"

#include <limits.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SYS_mmap2
#define MTP_SYS_MMAP SYS_mmap2
#else
#define MTP_SYS_MMAP SYS_mmap
#endif
#ifdef SYS_clock_gettime32
#define MTP_SYS_CLOCK_GETTIME SYS_clock_gettime32
#else
#define MTP_SYS_CLOCK_GETTIME SYS_clock_gettime
#endif

/* The timespec of these calls, whatever the C library's is. */
#define MTP_KERNEL_TIME(ns) ((long[]){(long)((ns) / MTP_SECOND), (long)((ns) % MTP_SECOND)})

/* Shared memory if `fd` is not negative. NULL on failure. */
static inline void *mtp_kernel_map(size_t size, int fd)
{
    void *memory = (void *)syscall(MTP_SYS_MMAP, NULL, size, (long)(PROT_READ | PROT_WRITE),
                                   (long)(fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), (long)fd, 0L);
    return memory == MAP_FAILED ? NULL : memory;
}

static inline void mtp_kernel_close(int fd)
{
    if (fd >= 0)
        syscall(SYS_close, fd);
}

static inline void mtp_kernel_sleep(uint64_t ns)
{
    syscall(SYS_nanosleep, MTP_KERNEL_TIME(ns), NULL);
}

enum {
    MTP_FUTEX_WAIT,
    MTP_FUTEX_WAKE,
};

/* Sleeps while the word holds `value`, for at most `ns`. It may return sooner. */
static inline void mtp_futex_wait(_Atomic uint32_t *word, uint32_t value, uint64_t ns)
{
    syscall(SYS_futex, word, MTP_FUTEX_WAIT, value, MTP_KERNEL_TIME(ns), NULL, 0);
}

static inline void mtp_futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, MTP_FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

#endif
