/* How many bytes of a GGUF model one token reads. */
#ifndef MTP_HOOKS_WEIGHTS_H
#define MTP_HOOKS_WEIGHTS_H

#include "os/base.h"

/* Zero it, and add each file of the model. */
struct weights {
    uint64_t dense_bytes, expert_bytes, embedding_bytes, lookup_bytes;
    uint64_t experts, experts_used;
    bool has_output; /* otherwise the embeddings serve as the output's weights too */
};

/* False unless it is a whole GGUF file. */
bool weights_add(struct weights *weights, const unsigned char *start, size_t size);
uint64_t weights_per_token(const struct weights *weights);
/* With the other parts, if it is the first of NAME-00001-of-0000N.gguf. 0 if it cannot be told. */
uint64_t weights_of_model(const char *path);

#endif
