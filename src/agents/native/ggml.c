/* Names ggml's weights and KV cache as they are given their memory, whether that is mapped from a file or
 * not. Its structures change from build to build, so they are read only through its own functions. */
#include "agents/native/next.h"
#include "agents/native/recorder.h"
#include "os/base.h"

#include <string.h>

enum {
    USAGE_COMPUTE = 2, /* of ggml_backend_buffer_usage */
    STATUS_FAILED = -1,
};

struct ggml {
    int (*tensor_alloc)(void *buffer, void *tensor, void *address);
    int (*buffer_get_usage)(void *buffer);
    bool (*buffer_is_host)(void *buffer);
    const char *(*buffer_name)(void *buffer);
    const char *(*get_name)(const void *tensor);
    size_t (*nbytes)(const void *tensor);
};

static struct ggml look_up(const void *code)
{
    struct ggml ggml;
    *(void **)&ggml.tensor_alloc = next_for_caller("ggml_backend_tensor_alloc", code);
    *(void **)&ggml.buffer_get_usage = next_for_caller("ggml_backend_buffer_get_usage", code);
    *(void **)&ggml.buffer_is_host = next_for_caller("ggml_backend_buffer_is_host", code);
    *(void **)&ggml.buffer_name = next_for_caller("ggml_backend_buffer_name", code);
    *(void **)&ggml.get_name = next_for_caller("ggml_get_name", code);
    *(void **)&ggml.nbytes = next_for_caller("ggml_nbytes", code);
    return ggml;
}

/* A process may hold several copies of ggml, as when Python loads both llama.cpp and whisper.cpp. */
static struct ggml ggml_of(const void *code)
{
    static struct {
        _Atomic(const void *) code;
        struct ggml ggml;
    } known[32];
    static atomic_uint taken;
    for (size_t i = 0; i < MTP_COUNT(known); i++)
        if (atomic_load_explicit(&known[i].code, memory_order_acquire) == code)
            return known[i].ggml;
    struct ggml ggml = look_up(code);
    unsigned slot = atomic_load(&taken) < MTP_COUNT(known) ? atomic_fetch_add(&taken, 1) : MTP_COUNT(known);
    if (slot < MTP_COUNT(known)) {
        known[slot].ggml = ggml;
        atomic_store_explicit(&known[slot].code, code, memory_order_release);
    }
    return ggml;
}

/* A GPU's addresses are made up. Weights that the CPU has repacked are not called the host's, but are there.
 * Intermediate results share their memory, and are placed anew for each graph. */
static bool is_worth_naming(const struct ggml *ggml, void *buffer)
{
    if (!ggml->buffer_get_usage || !ggml->buffer_is_host || !ggml->buffer_name || !ggml->get_name ||
        !ggml->nbytes || ggml->buffer_get_usage(buffer) == USAGE_COMPUTE)
        return false;
    const char *name = ggml->buffer_name(buffer);
    return ggml->buffer_is_host(buffer) || !strncmp(name, "CPU", 3) || !strncmp(name, "AMX", 3);
}

HOOK int ggml_backend_tensor_alloc(void *buffer, void *tensor, void *address);
int ggml_backend_tensor_alloc(void *buffer, void *tensor, void *address)
{
    struct ggml ggml = ggml_of(CALLER);
    /* After a tail call the caller may be a stranger to ggml. A buffer begins with its backend's functions.
     */
    const void *const *functions = buffer;
    if (!ggml.tensor_alloc && functions && functions[1])
        ggml = ggml_of(functions[1]);
    if (!ggml.tensor_alloc)
        return STATUS_FAILED;
    int status = ggml.tensor_alloc(buffer, tensor, address);
    if (is_worth_naming(&ggml, buffer))
        record_range(address, ggml.nbytes(tensor), ggml.get_name(tensor));
    return status;
}
