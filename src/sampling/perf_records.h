/* Turns the records of a perf ring into lines. */
#ifndef MTP_SAMPLING_PERF_RECORDS_H
#define MTP_SAMPLING_PERF_RECORDS_H

#include "os/perf.h"
#include "sampling/code_copies.h"
#include "sampling/stack_copies.h"

/* Every sample has these, and may have PERF_SAMPLE_ADDR, _REGS_USER and _STACK_USER. */
#define SAMPLE_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN)

struct register_set {
    const char *name;
    uint64_t mask; /* bits from Linux's arch/ARCH/include/uapi/asm/perf_regs.h */
    /* Positions among the sampled registers. x86 has no link register, and gives its instruction pointer. */
    unsigned stack_pointer, frame_pointer, link;
};

struct sample_layout {
    bool has_address;
    bool keeps_idle; /* an idle CPU's traffic is counted, so it must have its share; its time is of no
                        interest */
    bool objects;
    const struct register_set *registers; /* or NULL */
    uint32_t stack_bytes;
    struct code_filter *code;   /* with stack_bytes */
    uint64_t clock_gap_ns;      /* turns the records' CLOCK_MONOTONIC into CLOCK_BOOTTIME */
    struct code_copies *copies; /* NULL if no code is wanted */
};

/* `record` starts with its header. One that is malformed, or of no interest, gives no line. */
void perf_record_write(struct json *json, const struct sample_layout *layout, int cpu, const void *record,
                       size_t size);

#endif
