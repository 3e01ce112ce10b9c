/* What differs between x86-64 and arm64. On any other processor hooks are refused before they start. */
#ifndef MTP_HOOKS_MACHINE_H
#define MTP_HOOKS_MACHINE_H

#include "hooks/tracer.h"

#include <signal.h>

#if defined(__x86_64__)
#define MACHINE_HAS_HOOKS true
#define TRAP "\xcc"
#define TRAP_BYTES 1
#define TRAP_ADVANCE 1 /* how far past its trap a thread stops */
#define TRAP_CODE SI_KERNEL
#define SYSTEM_CALL "\x0f\x05"
#define SYSTEM_CALL_BYTES 2
#define DETOUR_REACH (UINT64_C(1) << 30)
#define machine_detour detour_x86_64
/* Places in the kernel's user_regs_struct. */
enum {
    REGISTER_COUNT = 27,
    REGISTER_PC = 16,
    REGISTER_STACK = 19,
    REGISTER_RESULT = 10,
    REGISTER_CALL_NUMBER = 15,
};
#else
#if defined(__aarch64__)
#define MACHINE_HAS_HOOKS true
#else
#define MACHINE_HAS_HOOKS false
#endif
#define TRAP "\x00\x00\x20\xd4"
#define TRAP_BYTES 4
#define TRAP_ADVANCE 0
#define TRAP_CODE TRAP_BRKPT
#define SYSTEM_CALL "\x01\x00\x00\xd4"
#define SYSTEM_CALL_BYTES 4
#define DETOUR_REACH (UINT64_C(120) << 20)
#define machine_detour detour_arm64
/* Places in the kernel's user_pt_regs. */
enum {
    REGISTER_COUNT = 34,
    REGISTER_PC = 32,
    REGISTER_STACK = 31,
    REGISTER_RESULT = 0,
    REGISTER_CALL_NUMBER = 8,
};
#endif

struct registers {
    uint64_t values[REGISTER_COUNT];
};

/* False also for a 32-bit thread. */
bool registers_get(pid_t tid, struct registers *registers);
bool registers_set(pid_t tid, const struct registers *registers);
/* When nothing else has changed. */
void registers_set_pc(pid_t tid, const struct registers *registers);
void registers_prepare_system_call(struct registers *registers, uint64_t at, long number,
                                   const uint64_t arguments[6]);
uint64_t registers_system_call_argument(const struct registers *registers, unsigned index);

struct stop machine_stop(const struct registers *registers);
/* From the first GDB_REGISTER_COUNT registers, in gdb's order. */
#define GDB_REGISTER_COUNT (TRAP_BYTES == 1 ? 17 : 33)
struct stop machine_stop_from_gdb(const uint64_t *values);

/* At a function's entry: the call's entry, return address and stack. */
struct call machine_call(const struct thread *thread, const struct stop *stop);
/* At a return address: whether a return led here, and not a handler's jump. */
bool machine_has_returned(const struct thread *thread, const struct stop *stop);
/* At a function's entry: the address of the first argument that is a struct too large for registers. */
uint64_t machine_struct_argument(const struct stop *stop, unsigned index);

#endif
