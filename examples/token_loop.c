/* A toy language model: each token reads all 24 MiB of the weights, and a cache of earlier tokens that grows.
 *
 *   memtraffic stat --expect token=24MiB -- build/examples/token_loop [TOKENS] */
#include "matvec.h"

#include <memtraffic.h>

enum {
    LAYERS = 2,
    CACHED_PER_TOKEN = 64 * 1024, /* floats */
    MAX_TOKENS = 256,
};

static float attend(const float *cache, long tokens)
{
    float sum = 0;
    for (size_t i = 0; i < (size_t)tokens * CACHED_PER_TOKEN; i += LANES)
        sum += cache[i];
    return sum;
}

int main(int argc, char **argv)
{
    long tokens = argc > 1 ? strtol(argv[1], NULL, 10) : 16;
    if (tokens < 1 || tokens > MAX_TOKENS) {
        fprintf(stderr, "usage: token_loop [TOKENS, from 1 to %d]\n", MAX_TOKENS);
        return 2;
    }

    MTP_REGION_BEGIN("load");
    float *weights = new_floats((size_t)LAYERS * INPUTS * OUTPUTS);
    float *cache = new_floats((size_t)tokens * CACHED_PER_TOKEN);
    float *input = new_floats(INPUTS);
    float *output = new_floats(OUTPUTS);
    MTP_REGION_END("load");

    double checksum = 0;
    for (long token = 0; token < tokens; token++) {
        MTP_MARK("token"); /* ends the token before, and begins this one */
        for (size_t layer = 0; layer < LAYERS; layer++) {
            matvec(weights + layer * INPUTS * OUTPUTS, input, output);
            checksum += output[token];
        }
        checksum += attend(cache, token);
    }
    MTP_REGION_END("token");
    printf("%ld tokens (checksum %.3f)\n", tokens, checksum);

    free(weights);
    free(cache);
    free(input);
    free(output);
    return 0;
}
