/* From the System V ABI for x86-64, the AAPCS64, syscall(2), and gdb's descriptions of both processors. */
#include "hooks/machine.h"

#include "hooks/tracee.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#if defined(__x86_64__)
static const unsigned char system_call_places[] = {14, 13, 12, 7, 9, 8}; /* rdi, rsi, rdx, r10, r8, r9 */
enum {
    NEXT_CALL_NUMBER = REGISTER_RESULT
};

struct stop machine_stop(const struct registers *registers)
{
    const uint64_t *r = registers->values;
    return (struct stop){r[REGISTER_PC], r[REGISTER_STACK], r[REGISTER_RESULT], {r[14], r[13], r[12], r[11]}};
}

struct stop machine_stop_from_gdb(const uint64_t *r)
{
    return (struct stop){r[16], r[7], r[0], {r[5], r[4], r[3], r[2]}};
}

struct call machine_call(const struct thread *thread, const struct stop *stop)
{
    struct call call = {.entry = stop->pc, .stack = stop->stack + 8};
    tracer.debugger->read(thread, stop->stack, &call.return_address, sizeof call.return_address);
    return call;
}

bool machine_has_returned(const struct thread *thread, const struct stop *stop)
{
    uint64_t popped = 0;
    tracer.debugger->read(thread, stop->stack - 8, &popped, sizeof popped);
    return popped == stop->pc;
}

uint64_t machine_struct_argument(const struct stop *stop, unsigned index)
{
    (void)index;
    return stop->stack + 8;
}
#else
static const unsigned char system_call_places[] = {0, 1, 2, 3, 4, 5};
enum {
    NEXT_CALL_NUMBER = REGISTER_CALL_NUMBER
};

struct stop machine_stop(const struct registers *registers)
{
    return machine_stop_from_gdb(registers->values);
}

struct stop machine_stop_from_gdb(const uint64_t *r)
{
    return (struct stop){r[REGISTER_PC], r[REGISTER_STACK], r[0], {r[0], r[1], r[2], r[3]}, r[30]};
}

struct call machine_call(const struct thread *thread, const struct stop *stop)
{
    (void)thread;
    return (struct call){.entry = stop->pc, .stack = stop->stack, .return_address = stop->link_register};
}

bool machine_has_returned(const struct thread *thread, const struct stop *stop)
{
    (void)thread;
    return (uint32_t)stop->link_register == (uint32_t)stop->pc; /* its high bits may hold a signature */
}

uint64_t machine_struct_argument(const struct stop *stop, unsigned index)
{
    return stop->arguments[index];
}
#endif

bool registers_get(pid_t tid, struct registers *registers)
{
    struct iovec place = {registers, sizeof *registers};
    return tracee_request(PTRACE_GETREGSET, tid, NT_PRSTATUS, (uintptr_t)&place) &&
           place.iov_len == sizeof *registers;
}

bool registers_set(pid_t tid, const struct registers *registers)
{
    return tracee_request(PTRACE_SETREGSET, tid, NT_PRSTATUS,
                          (uintptr_t) & (struct iovec){(void *)registers, sizeof *registers});
}

void registers_set_pc(pid_t tid, const struct registers *registers)
{
#if defined(__x86_64__) /* in a third of the time */
    tracee_request(PTRACE_POKEUSER, tid, REGISTER_PC * sizeof(uint64_t), registers->values[REGISTER_PC]);
#else
    registers_set(tid, registers);
#endif
}

void registers_prepare_system_call(struct registers *registers, uint64_t at, long number,
                                   const uint64_t arguments[6])
{
#if defined(__aarch64__)
    registers->values[33] &= ~UINT64_C(0xc00); /* the kind of the last branch, which BTI would check */
#endif
    registers->values[REGISTER_PC] = at;
    registers->values[NEXT_CALL_NUMBER] = (uint64_t)number;
    for (size_t i = 0; i < MTP_COUNT(system_call_places); i++)
        registers->values[system_call_places[i]] = arguments[i];
}

uint64_t registers_system_call_argument(const struct registers *registers, unsigned index)
{
    return registers->values[system_call_places[index]];
}
