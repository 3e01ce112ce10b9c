#include "core/regions/histogram.h"

#include <stdlib.h>

enum {
    STEP_BITS = 7,
    STEPS = 1 << STEP_BITS,
};

struct mtp_bucket {
    uint64_t count;
    uint64_t example; /* so that equal values come back exactly */
};

bool mtp_histogram_add(struct mtp_histogram *histogram, uint64_t value)
{
    /* Octave 0 holds the values below STEPS, one to a bucket. */
    int octave = value < STEPS ? 0 : 64 - __builtin_clzll(value) - STEP_BITS;
    if (!histogram->octaves[octave])
        histogram->octaves[octave] = calloc(STEPS, sizeof(struct mtp_bucket));
    if (!histogram->octaves[octave])
        return false;
    struct mtp_bucket *bucket = &histogram->octaves[octave][(value >> (octave ? octave - 1 : 0)) % STEPS];
    if (bucket->count++ == 0)
        bucket->example = value;
    histogram->count++;
    histogram->max = MTP_MAX(histogram->max, value);
    return true;
}

uint64_t mtp_histogram_percentile(const struct mtp_histogram *histogram, unsigned percent)
{
    uint64_t rank = (histogram->count * percent + 99) / 100;
    uint64_t seen = 0;
    for (size_t octave = 0; rank < histogram->count && octave < MTP_COUNT(histogram->octaves); octave++) {
        for (size_t step = 0; histogram->octaves[octave] && step < STEPS; step++) {
            seen += histogram->octaves[octave][step].count;
            if (seen >= rank)
                return histogram->octaves[octave][step].example;
        }
    }
    return histogram->max;
}

void mtp_histogram_free(struct mtp_histogram *histogram)
{
    for (size_t octave = 0; octave < MTP_COUNT(histogram->octaves); octave++)
        free(histogram->octaves[octave]);
}
