#include "sampling/agent_records.h"

#include "sampling/lines.h"

/* The keys of each kind's line. Values beyond the named ones form `list`. */
static const struct layout {
    const char *type;
    const char *values[6];
    const char *list, *text, *data_as_text, *data_as_hex;
} layouts[MTP_RECORD_KINDS] = {
    [MTP_RECORD_JOINED] = {"agent", .text = "runtime"},
    [MTP_RECORD_ALLOC] = {"alloc", {"address", "size", "weight"}, .list = "ips"},
    [MTP_RECORD_FREE] = {"free", {"address"}},
    [MTP_RECORD_MMAP] = {"mmap", {"address", "size", "weight"}, .list = "ips"},
    [MTP_RECORD_MUNMAP] = {"munmap", {"address", "size"}},
    [MTP_RECORD_NAME] = {"name", {"id", "line"}, .text = "name", .data_as_text = "file"},
    [MTP_RECORD_OBJECT] = {"object", {"id", "address", "size", "weight", "class"}, .list = "frames"},
    [MTP_RECORD_MOVE] = {"move", {"id", "address", "since"}},
    [MTP_RECORD_OBJECT_FREE] = {"object_free", {"id"}},
    [MTP_RECORD_CODE] =
        {"code", {"address", "size"}, .list = "positions", .text = "name", .data_as_hex = "bytes"},
    [MTP_RECORD_CODE_FREE] = {"code_free", {"address"}},
    [MTP_RECORD_GC] = {"gc", {"t0"}},
    [MTP_RECORD_NOTE] = {"agent_note", .text = "text"},
    [MTP_RECORD_RANGE] = {"range", {"address", "size"}, .text = "name"},
    [MTP_RECORD_BREAKPOINT] = {"breakpoint", {"address", "detour", "size"}},
};

void agent_record_write(void *json, pid_t pid, const struct mtp_record *record)
{
    const struct layout *layout = &layouts[record->kind];
    size_t named = 0;
    while (layout->values[named])
        named++;
    if (!layout->type || record->value_count < named) {
        bool counted = record->kind == MTP_RECORD_LOST && record->value_count;
        line_lost(json, record->time_ns, pid, "records", counted ? record->values[0] : 1);
        return;
    }
    line_begin(json, layout->type, record->time_ns,
               record->kind == MTP_RECORD_BREAKPOINT ? record->tid : pid);
    if (record->kind != MTP_RECORD_JOINED)
        json_uint(json, "tid", (uint32_t)record->tid);
    for (size_t i = 0; i < named; i++)
        json_uint(json, layout->values[i], record->values[i]);
    if (layout->list)
        line_numbers(json, layout->list, record->values + named, record->value_count - named);
    if (layout->text)
        json_string(json, layout->text, record->text);
    if (layout->data_as_text)
        line_text(json, layout->data_as_text, record->data, record->data_size);
    if (layout->data_as_hex)
        line_hex(json, layout->data_as_hex, record->data, record->data_size);
    json_end_object(json);
}
