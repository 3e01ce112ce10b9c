/* llama.cpp's entry points over a stand-in GPU, which works on after a decode returns. See the step
 * `generate`. */
#include "runtime.h"

#include "spend.h"

static int queued_megabytes;

__attribute__((noinline)) void ggml_backend_sched_synchronize(void)
{
    if (queued_megabytes)
        spend(queued_megabytes);
    queued_megabytes = 0;
}

__attribute__((noinline)) int llama_decode(void *context, struct llama_batch batch)
{
    ggml_backend_sched_synchronize();
    spend(1);
    queued_megabytes = batch.wants_logits ? batch.token_count : 0;
    return context != NULL;
}

__attribute__((noinline)) int llama_batch_ext_add_token(struct llama_batch *batch)
{
    return batch->token_count++;
}

__attribute__((noinline)) void llama_batch_ext_clear(struct llama_batch *batch)
{
    batch->token_count = 0;
}

__attribute__((noinline)) int llama_process(void *context, int decodes, struct llama_batch *batch)
{
    spend(1);
    queued_megabytes = decodes ? batch->token_count : 0;
    return context != NULL;
}
