/* The kernel that the examples measure: a float matrix times a vector, as in one layer of a language model.
 */
#ifndef EXAMPLES_MATVEC_H
#define EXAMPLES_MATVEC_H

#include <stdio.h>
#include <stdlib.h>

enum {
    INPUTS = 1024,
    OUTPUTS = 3072,
    LANES = 8,
};
#define MATRIX_BYTES ((size_t)INPUTS * OUTPUTS * sizeof(float))

/* Filled, because untouched pages all share one page of zeros and would never leave the cache. */
static inline float *new_floats(size_t count)
{
    float *values = (float *)malloc(count * sizeof *values);
    if (!values) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    for (size_t i = 0; i < count; i++)
        values[i] = (float)((int)(i % 13) - 6) / 64;
    return values;
}

static inline void matvec(const float *matrix, const float *input, float *output)
{
    for (size_t row = 0; row < OUTPUTS; row++, matrix += INPUTS) {
        float sums[LANES] = {0};
        for (size_t column = 0; column < INPUTS; column += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                sums[lane] += matrix[column + lane] * input[column + lane];
        output[row] = 0;
        for (size_t lane = 0; lane < LANES; lane++)
            output[row] += sums[lane];
    }
}

#endif
