/* Asks callgrind to write out its counts so far. Outside Valgrind the instructions change nothing.
 *
 * Valgrind's client-request convention: a run of rotations that add up to whole turns, then a marker
 * instruction, with one register pointing at the request and its five arguments and another holding the
 * default answer. */
#ifndef MTP_LINK_VALGRIND_REQUEST_H
#define MTP_LINK_VALGRIND_REQUEST_H

#include <stdint.h>

/* Requests of the tool whose letters are C and T. */
#define MTP_CALLGRIND_DUMP_STATS 0x43540000U
#define MTP_CALLGRIND_START_INSTRUMENTATION 0x43540004U

static inline void mtp_callgrind_request(uint32_t code)
{
    (void)code;
#if defined(__x86_64__) && !defined(__ILP32__)
    volatile uint64_t request[6] = {code};
    uint64_t answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(request)
                     : "cc", "memory");
#elif defined(__aarch64__)
    volatile uint64_t request[6] = {code};
    __asm__ volatile("mov x3, #0\n mov x4, %0\n"
                     "ror x12, x12, #3\n ror x12, x12, #13\n ror x12, x12, #51\n ror x12, x12, #61\n"
                     "orr x10, x10, x10"
                     :
                     : "r"(request)
                     : "cc", "memory", "x3", "x4");
#endif
}

static inline void mtp_model_request_dump(void)
{
    mtp_callgrind_request(MTP_CALLGRIND_START_INSTRUMENTATION); /* which --regions-only has put off */
    mtp_callgrind_request(MTP_CALLGRIND_DUMP_STATS);
}

#endif
