#include "sampling/perf_records.h"

#include "sampling/lines.h"
#include "sampling/maps.h"

#include <string.h>
#include <sys/sysmacros.h>

struct cursor {
    const char *at;
    size_t left;
    bool overrun;
};

/* The start of the next `count` items, which the cursor then passes. */
static const char *take(struct cursor *cursor, uint64_t count, size_t size)
{
    const char *start = cursor->at;
    cursor->overrun |= count > cursor->left / size;
    if (!cursor->overrun) {
        cursor->at += count * size;
        cursor->left -= (size_t)count * size;
    }
    return start;
}

static uint64_t take_number(struct cursor *cursor, size_t width)
{
    uint64_t value = 0;
    const char *start = take(cursor, 1, width);
    if (!cursor->overrun)
        memcpy(&value, start, width);
    return value;
}

static pid_t take_id(struct cursor *cursor)
{
    return (pid_t)take_number(cursor, 4);
}

static uint64_t register_at(const char *registers, size_t position)
{
    return take_number(&(struct cursor){registers + 8 * position, 8}, 8);
}

static void write_stack(struct json *json, const struct sample_layout *layout, const char *registers,
                        const char *bytes, size_t size)
{
    const struct register_set *set = layout->registers;
    struct stack_copy copy = {register_at(registers, set->stack_pointer),
                              register_at(registers, set->frame_pointer), register_at(registers, set->link),
                              bytes, size};
    stack_copy_write(json, layout->code, &copy);
}

static void write_sample(struct json *json, const struct sample_layout *layout, int cpu, unsigned misc,
                         struct cursor body)
{
    pid_t pid = take_id(&body);
    pid_t tid = take_id(&body);
    uint64_t time_ns = take_number(&body, 8) + layout->clock_gap_ns;
    uint64_t address = layout->has_address ? take_number(&body, 8) : 0;
    uint64_t depth = take_number(&body, 8);
    const char *chain = take(&body, depth, 8);
    size_t register_count = layout->registers ? (size_t)__builtin_popcountll(layout->registers->mask) : 0;
    uint64_t abi = register_count ? take_number(&body, 8) : PERF_SAMPLE_REGS_ABI_NONE;
    const char *registers = take(&body, abi ? register_count : 0, 8);
    uint64_t stack_room = layout->stack_bytes ? take_number(&body, 8) : 0;
    const char *stack = take(&body, stack_room, 1);
    uint64_t stack_size = stack_room ? take_number(&body, 8) : 0;
    /* Process 0 is an idle CPU, or anything outside our PID namespace. */
    if (body.overrun || (pid == 0 && !layout->keeps_idle))
        return;
    /* Only the user's part of the chain was asked for, and a marker leads it. */
    struct cursor ips = {chain, (size_t)depth * 8};
    take(&ips, depth > 0, 8);
    bool in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    bool decodable = layout->objects && abi == PERF_SAMPLE_REGS_ABI_64 && !in_kernel && ips.left;
    if (decodable && layout->copies)
        code_copy_around(layout->copies, json, time_ns, pid, tid,
                         take_number(&(struct cursor){ips.at, ips.left}, 8));

    line_begin(json, "stack", time_ns, pid);
    json_int(json, "tid", tid);
    json_int(json, "cpu", cpu);
    if (in_kernel)
        json_bool(json, "kernel", true);
    if (misc & PERF_RECORD_MISC_EXACT_IP)
        json_bool(json, "exact", true);
    if (address)
        json_uint(json, "address", address);
    line_numbers(json, "ips", ips.at, ips.left / 8);
    if (decodable)
        line_numbers(json, "regs", registers, register_count);
    if (abi == PERF_SAMPLE_REGS_ABI_64 && stack_size && stack_size <= stack_room)
        write_stack(json, layout, registers, stack, (size_t)stack_size);
    json_end_object(json);
}

static void write_mapping(struct json *json, struct code_filter *code, uint64_t time_ns, unsigned misc,
                          struct cursor body)
{
    pid_t pid = take_id(&body);
    struct mapping mapping = {.executable = !(misc & PERF_RECORD_MISC_MMAP_DATA), .tid = take_id(&body)};
    mapping.address = take_number(&body, 8);
    mapping.size = take_number(&body, 8);
    mapping.offset = take_number(&body, 8);
    unsigned major_number = (unsigned)take_number(&body, 4);
    unsigned minor_number = (unsigned)take_number(&body, 4);
    mapping.device = makedev(major_number, minor_number);
    mapping.inode = take_number(&body, 8);
    take(&body, 2, 8); /* the inode's generation, the protection and the flags */
    mapping.path = body.at;
    if (!body.overrun && memchr(body.at, 0, body.left))
        mapping_write(json, code, time_ns, pid, &mapping);
}

static void write_fork(struct json *json, uint64_t time_ns, struct cursor body)
{
    pid_t pid = take_id(&body);
    pid_t parent = take_id(&body);
    if (body.overrun || pid == parent)
        return;
    line_begin(json, "fork", time_ns, pid);
    json_int(json, "parent", parent);
    json_end_object(json);
}

void perf_record_write(struct json *json, const struct sample_layout *layout, int cpu, const void *record,
                       size_t size)
{
    struct perf_event_header header;
    struct {
        int32_t pid, tid;
        uint64_t time_ns;
    } trailer;
    if (size < sizeof header + sizeof trailer)
        return;
    memcpy(&header, record, sizeof header);
    memcpy(&trailer, (const char *)record + size - sizeof trailer, sizeof trailer);
    trailer.time_ns += layout->clock_gap_ns;
    struct cursor body = {(const char *)record + sizeof header, size - sizeof header};
    if (header.type == PERF_RECORD_SAMPLE) {
        write_sample(json, layout, cpu, header.misc, body);
    } else if (header.type == PERF_RECORD_MMAP2) {
        write_mapping(json, layout->code, trailer.time_ns, header.misc, body);
    } else if (header.type == PERF_RECORD_FORK) {
        write_fork(json, trailer.time_ns, body);
    } else if (header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        if (layout->copies)
            code_copies_forget(layout->copies, trailer.pid);
        line_begin(json, "exec", trailer.time_ns, trailer.pid);
        json_end_object(json);
    } else if (header.type == PERF_RECORD_LOST) {
        take_number(&body, 8);
        line_lost(json, trailer.time_ns, trailer.pid, "samples", take_number(&body, 8));
    } else if (header.type == PERF_RECORD_THROTTLE) {
        line_lost(json, trailer.time_ns, trailer.pid, "throttled", 0);
    }
}
