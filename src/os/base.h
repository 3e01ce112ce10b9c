/* Small macros and arithmetic that every layer uses. */
#ifndef MTP_OS_BASE_H
#define MTP_OS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MTP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MTP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define MTP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define MTP_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* How far a running total rose; 0 if it did not. */
static inline uint64_t mtp_rise(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

/* value x numerator / denominator, rounded and saturating. Exact when the two are equal. */
static inline uint64_t mtp_scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    if (numerator == denominator || denominator == 0)
        return value;
    double scaled = (double)value * ((double)numerator / (double)denominator) + 0.5;
    return scaled >= (double)UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}

/* `items` with room for item number `count`, zeroed; or NULL, leaving `items` as it was.
 * The capacity follows from the count, so an array needs no third variable. */
void *mtp_grow(void *items, size_t count, size_t item_size);

#endif
