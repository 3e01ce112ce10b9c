#include "sampling/agent_records.h"

#include "os/clock.h"
#include "sampling/lines.h"

#include <string.h>

/* The keys of each kind's line. Values beyond the named ones form `list`. */
static const struct layout {
    const char *type;
    const char *values[6];
    const char *list, *text, *data_as_text, *data_as_hex;
} layouts[AGENT_KINDS] = {
    [AGENT_ALLOC] = {"alloc", {"address", "size", "weight"}, .list = "ips"},
    [AGENT_FREE] = {"free", {"address"}},
    [AGENT_MMAP] = {"mmap", {"address", "size"}, .list = "ips"},
    [AGENT_MUNMAP] = {"munmap", {"address", "size"}},
    [AGENT_NAME] = {"name", {"id", "line"}, .text = "name", .data_as_text = "file"},
    [AGENT_OBJECT] = {"object", {"id", "address", "size", "weight", "class"}, .list = "frames"},
    [AGENT_MOVE] = {"move", {"id", "address", "since"}},
    [AGENT_OBJECT_FREE] = {"object_free", {"id"}},
    [AGENT_CODE] = {"code", {"address", "size"}, .list = "positions", .text = "name", .data_as_hex = "bytes"},
    [AGENT_CODE_FREE] = {"code_free", {"address"}},
    [AGENT_GC] = {"gc", {"t0"}},
    [AGENT_NOTE] = {"agent_note", .text = "text"},
};

bool agent_record_write(struct json *json, pid_t pid, const void *record, size_t size)
{
    struct agent_record header;
    if (size < sizeof header)
        return false;
    memcpy(&header, record, sizeof header);
    uint64_t values_size = (uint64_t)header.value_count * sizeof(uint64_t);
    if (header.kind >= AGENT_KINDS ||
        sizeof header + values_size + header.text_size + header.data_size > size)
        return false;
    const struct layout *layout = &layouts[header.kind];
    size_t named = 0;
    while (layout->values[named])
        named++;
    if (header.value_count < named)
        return false;

    const char *values = (const char *)record + sizeof header;
    const char *text = values + values_size;
    line_begin(json, layout->type, header.time_ns, pid);
    json_uint(json, "tid", header.tid);
    for (size_t i = 0; i < named; i++) {
        uint64_t value;
        memcpy(&value, values + i * sizeof value, sizeof value);
        json_uint(json, layout->values[i], value);
    }
    if (layout->list)
        line_numbers(json, layout->list, values + named * sizeof(uint64_t), header.value_count - named);
    if (layout->text)
        line_text(json, layout->text, text, header.text_size);
    if (layout->data_as_text)
        line_text(json, layout->data_as_text, text + header.text_size, header.data_size);
    if (layout->data_as_hex)
        line_hex(json, layout->data_as_hex, text + header.text_size, header.data_size);
    json_end_object(json);
    return true;
}

/* A record is parsed from a copy, which the program cannot change meanwhile. */
static const void *take(struct agent_reader *reader, uint32_t size)
{
    static unsigned char copy[AGENT_MAX_RECORD];
    unsigned char *start = &reader->ring->bytes[reader->tail % AGENT_RING_BYTES];
    uint32_t first = agent_before_wrap(reader->tail, size);
    memcpy(copy, start, first);
    memcpy(copy + first, reader->ring->bytes, size - first);
    memset(start, 0, first);
    memset(reader->ring->bytes, 0, size - first);
    reader->tail += size;
    atomic_store(&reader->ring->tail, reader->tail);
    return copy;
}

void agent_ring_drain(struct agent_reader *reader, struct json *json, bool last)
{
    if (reader->broken)
        return;
    uint32_t head = atomic_load(&reader->ring->head);
    uint64_t dropped = 0;
    reader->broken = head - reader->tail > AGENT_RING_BYTES;
    while (!reader->broken && reader->tail != head) {
        uint32_t word = atomic_load(agent_first_word(reader->ring, reader->tail));
        uint32_t size = word & ~AGENT_COMPLETE;
        bool complete = word & AGENT_COMPLETE;
        if (!complete && !last)
            break;
        reader->broken = size == 0 || size % 8 || size > AGENT_MAX_RECORD || size > head - reader->tail;
        if (!reader->broken) {
            const void *record = take(reader, size);
            dropped += !complete || !agent_record_write(json, reader->pid, record, size);
        }
    }
    uint32_t lost = atomic_load(&reader->ring->lost);
    dropped += lost - reader->lost;
    reader->lost = lost;
    if (dropped || reader->broken)
        line_lost(json, mtp_now_ns(), reader->pid, "records", reader->broken ? 0 : dropped);
    if (reader->broken)
        atomic_store(&reader->ring->closed, 1);
}
