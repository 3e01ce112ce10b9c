/* A 1x1024x3072 matrix-vector product, which must read its 12 MiB of weights once.
 *
 *   memtraffic stat --expect matvec=12MiB -- build/examples/matvec */
#include "matvec.h"

#include <memtraffic.h>

/* Several matrices take turns, so that none is still in a cache when its turn comes again. */
enum {
    MATRICES = 6,
    PRODUCTS = 12,
};

int main(void)
{
    float *matrices[MATRICES];
    for (int i = 0; i < MATRICES; i++)
        matrices[i] = new_floats((size_t)INPUTS * OUTPUTS);
    float *input = new_floats(INPUTS);
    float *output = new_floats(OUTPUTS);
    /* Pushes the last of the filling out of the caches, so that it is not charged to the first product. */
    matvec(matrices[MATRICES - 2], input, output);

    double checksum = output[0];
    for (int i = 0; i < PRODUCTS; i++) {
        MTP_REGION_BEGIN("matvec");
        matvec(matrices[i % MATRICES], input, output);
        MTP_REGION_END("matvec");
        checksum += output[i];
    }
    printf("%d products of %zu bytes of weights each (checksum %.3f)\n", PRODUCTS, MATRIX_BYTES, checksum);

    for (int i = 0; i < MATRICES; i++)
        free(matrices[i]);
    free(input);
    free(output);
    return 0;
}
