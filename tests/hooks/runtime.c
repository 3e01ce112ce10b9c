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
