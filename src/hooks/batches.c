#include "hooks/batches.h"

static struct batch *find(const struct space *space, uint64_t address)
{
    for (size_t i = 0; i < space->batch_count; i++)
        if (space->batches[i].address == address)
            return &space->batches[i];
    return NULL;
}

void batch_empty(struct space *space, uint64_t address)
{
    struct batch *batch = find(space, address);
    if (!batch && (batch = mtp_grow(space->batches, space->batch_count, sizeof *batch))) {
        space->batches = batch;
        batch += space->batch_count++;
    }
    if (batch)
        *batch = (struct batch){address};
}

/* One that is new to us is empty only if we have followed the program from its start. */
void batch_add_token(struct space *space, uint64_t address)
{
    if (tracer.plan->program && !find(space, address))
        batch_empty(space, address);
    struct batch *batch = find(space, address);
    if (batch)
        batch->tokens++;
}

uint64_t batch_tokens(const struct space *space, uint64_t address)
{
    const struct batch *batch = find(space, address);
    return batch ? batch->tokens : 0;
}
