#ifndef RUNTIME_H
#define RUNTIME_H

/* As large as the real one, and with the same first member. */
struct llama_batch {
    int token_count, wants_logits;
    void *unused[6];
};

int llama_decode(void *context, struct llama_batch batch);
/* The later interface, whose batch is private. */
int llama_batch_ext_add_token(struct llama_batch *batch);
void llama_batch_ext_clear(struct llama_batch *batch);
int llama_process(void *context, int decodes, struct llama_batch *batch);
void ggml_backend_sched_synchronize(void);

#endif
