/* The tokens in batches whose layout is private, counted as the program adds them. */
#ifndef MTP_HOOKS_BATCHES_H
#define MTP_HOOKS_BATCHES_H

#include "hooks/tracer.h"

void batch_empty(struct space *space, uint64_t address);
void batch_add_token(struct space *space, uint64_t address);
/* 0 if that is not known. */
uint64_t batch_tokens(const struct space *space, uint64_t address);

#endif
