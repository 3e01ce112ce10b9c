/* Breakpoints fall on the first instruction of each function, and on the one after each call of add_one. */
#define FUNCTION(name) .globl name; .type name, %function; name:

    .data
    .balign 8
answer: .quad 42
pointer: .quad add_one
    .text

#if defined(__x86_64__)
FUNCTION(add_one)
    inc %rdi
    ret
FUNCTION(starts_with_load)
    cmpq $42, answer(%rip)
    mov $42, %eax
    cmovne %rdi, %rax
    ret
FUNCTION(starts_with_address)
    lea answer(%rip), %rax
    ret
FUNCTION(starts_with_jump)
    jmp starts_with_load
FUNCTION(starts_with_test)
    jmp 1f
1:  dec %rdi
    call add_one
    jz starts_with_load
    mov %rdi, %rax
    ret
FUNCTION(calls_in_every_way)
    push pointer(%rip)
    mov (%rsp), %r11
    call add_one
    call add_one
    call *pointer(%rip)
    call *(%rsp)
    call *%r11
    call add_one
    pop %rax
    mov %rdi, %rax
    ret
FUNCTION(returns_into_a_loop)
    call add_one
1:  dec %rdi
    jnz 1b
    mov %rdi, %rax
    ret
FUNCTION(starts_with_loop)
    dec %rdi
    jnz starts_with_loop
    mov %rdi, %rax
    ret
/* As an unwinder with no symbols would: a handler runs in the caller's frame, and joins it at the return address. */
FUNCTION(is_caught)
    call throws
1:  mov %rdi, %rax
    ret
FUNCTION(throws)
    pop %rax
    call 2f
    jmp 1b
2:  inc %rdi
    ret
#else
FUNCTION(add_one)
    adds x0, x0, 1
    ret
FUNCTION(starts_with_load)
    ldr x0, 1f
    ret
    .balign 8
1:  .quad 42
FUNCTION(starts_with_address)
    adrp x0, answer
    add x0, x0, :lo12:answer
    ret
FUNCTION(starts_with_jump)
    b starts_with_load
FUNCTION(starts_with_test)
    tbnz x0, 63, starts_with_load
    stp x29, x30, [sp, -16]!
    sub x0, x0, 1
    bl add_one
    b.ne 1f
    mov x0, 42
1:  ldp x29, x30, [sp], 16
    ret
FUNCTION(calls_in_every_way)
    adr x9, add_one
    stp x29, x30, [sp, -16]!
    bl add_one
    bl add_one
    blr x9
    cbz x0, 1f
    bl add_one
    cbnz x0, 2f
1:  mov x0, 100
2:  bl add_one
    adr x17, add_one
    blr x17
    ldp x29, x30, [sp], 16
    ret
FUNCTION(returns_into_a_loop)
    stp x29, x30, [sp, -16]!
    bl add_one
1:  subs x0, x0, 1
    b.ne 1b
    ldp x29, x30, [sp], 16
    ret
FUNCTION(starts_with_loop)
    subs x0, x0, 1
    b.ne starts_with_loop
    ret
FUNCTION(is_caught)
    stp x29, x30, [sp, -16]!
    bl throws
1:  ldp x29, x30, [sp], 16
    ret
FUNCTION(throws)
    bl 2f
    b 1b
2:  add x0, x0, 1
    ret
#endif
    .section .note.GNU-stack, "", %progbits
