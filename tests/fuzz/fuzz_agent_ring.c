#include "sampling/agent_records.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct agent_ring ring;
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    uint32_t length = (uint32_t)MTP_MIN(size, (size_t)AGENT_RING_BYTES);
    memcpy(ring.bytes, data, length);
    ring.head = length;
    agent_ring_drain(&(struct agent_reader){.ring = &ring}, &(struct json){.out = nowhere}, true);
    return 0;
}
