#ifndef MTP_OS_CLOCK_H
#define MTP_OS_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MTP_MICROSECOND UINT64_C(1000)
#define MTP_MILLISECOND UINT64_C(1000000)
#define MTP_SECOND UINT64_C(1000000000)

static inline uint64_t mtp_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * MTP_SECOND + (uint64_t)now.tv_nsec;
}

/* The one clock of all sources, regions and recordings. It is also Perfetto's. */
static inline uint64_t mtp_now_ns(void)
{
    return mtp_clock_ns(CLOCK_BOOTTIME);
}

static inline struct timespec mtp_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / MTP_SECOND), .tv_nsec = (long)(ns % MTP_SECOND)};
}

/* A signal may cut it short. */
static inline void mtp_sleep_ns(uint64_t ns)
{
    struct timespec span = mtp_timespec(ns);
    nanosleep(&span, NULL);
}

#endif
