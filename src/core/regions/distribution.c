#include "core/regions/distribution.h"

#include <stdlib.h>

enum {
    STEP_BITS = 7,
    STEPS = 1 << STEP_BITS,
    OCTAVES = 64 - STEP_BITS + 1,
};

struct mtp_bucket {
    uint64_t count, least, most;
};

static bool add_to_bucket(struct mtp_bucket **octaves, uint64_t value)
{
    /* Octave 0 holds the values below STEPS, one to a bucket. */
    int octave = value < STEPS ? 0 : 64 - __builtin_clzll(value) - STEP_BITS;
    if (!octaves[octave] && !(octaves[octave] = calloc(STEPS, sizeof(struct mtp_bucket))))
        return false;
    struct mtp_bucket *bucket = &octaves[octave][(value >> (octave ? octave - 1 : 0)) % STEPS];
    bucket->least = bucket->count++ ? MTP_MIN(bucket->least, value) : value;
    bucket->most = MTP_MAX(bucket->most, value);
    return true;
}

static void free_octaves(struct mtp_bucket **octaves)
{
    for (size_t octave = 0; octaves && octave < OCTAVES; octave++)
        free(octaves[octave]);
    free(octaves);
}

static bool move_to_buckets(struct mtp_distribution *distribution)
{
    struct mtp_bucket **octaves = calloc(OCTAVES, sizeof(struct mtp_bucket *));
    bool moved = octaves != NULL;
    for (size_t i = 0; moved && i < distribution->count; i++)
        moved = add_to_bucket(octaves, distribution->values[i]);
    if (!moved) {
        free_octaves(octaves);
        return false;
    }
    free(distribution->values);
    distribution->values = NULL;
    distribution->octaves = octaves;
    return true;
}

bool mtp_distribution_add(struct mtp_distribution *distribution, uint64_t value)
{
    if (distribution->count < MTP_EXACT_VALUES) {
        uint64_t *values = mtp_grow(distribution->values, (size_t)distribution->count, sizeof value);
        if (!values)
            return false;
        (distribution->values = values)[distribution->count] = value;
    } else if ((!distribution->octaves && !move_to_buckets(distribution)) ||
               !add_to_bucket(distribution->octaves, value)) {
        return false;
    }
    distribution->count++;
    distribution->sum += (double)value;
    distribution->max = MTP_MAX(distribution->max, value);
    return true;
}

static struct mtp_estimate exactly(uint64_t value)
{
    return (struct mtp_estimate){value, value, value};
}

static struct mtp_estimate percentile(const struct mtp_distribution *distribution, unsigned percent)
{
    uint64_t rank = (distribution->count * percent + 99) / 100;
    if (!distribution->octaves)
        return exactly(distribution->values ? distribution->values[rank - 1] : 0);
    for (size_t octave = 0; octave < OCTAVES; octave++) {
        const struct mtp_bucket *buckets = distribution->octaves[octave];
        for (const struct mtp_bucket *bucket = buckets; buckets && bucket < buckets + STEPS; bucket++) {
            if (rank <= bucket->count)
                return (struct mtp_estimate){
                    bucket->least + MTP_MIN(bucket->most - bucket->least,
                                            mtp_scale(bucket->most - bucket->least, rank, bucket->count)),
                    bucket->least, bucket->most};
            rank -= bucket->count;
        }
    }
    return exactly(distribution->max);
}

static int compare_values(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

void mtp_distribution_describe(struct mtp_distribution *distribution,
                               struct mtp_estimate statistics[MTP_STATISTICS])
{
    if (distribution->values)
        qsort(distribution->values, (size_t)distribution->count, sizeof(uint64_t), compare_values);
    double mean = distribution->count ? distribution->sum / (double)distribution->count : 0;
    uint64_t whole = mean < (double)distribution->max ? (uint64_t)mean : distribution->max;
    double fraction = whole < distribution->max ? mean - (double)whole : 0;
    statistics[MTP_MEAN] = (struct mtp_estimate){whole + (fraction >= 0.5), whole, whole + (fraction > 0)};
    statistics[MTP_MEDIAN] = percentile(distribution, 50);
    statistics[MTP_P95] = percentile(distribution, 95);
    statistics[MTP_MAXIMUM] = exactly(distribution->max);
}

void mtp_distribution_free(struct mtp_distribution *distribution)
{
    free(distribution->values);
    free_octaves(distribution->octaves);
}
