#include "agents/native/stack.h"

#include <stdbool.h>

struct walk {
    uintptr_t caller;
    bool past_caller;
    uint64_t *next, *end;
};

/* False once there is no more room. */
static bool add_frame(struct walk *walk, uintptr_t address)
{
    if (walk->past_caller && address)
        *walk->next++ = address;
    /* The low bit marks Thumb code, and unwinders drop it. */
    walk->past_caller |= (address | 1) == (walk->caller | 1);
    return walk->next < walk->end;
}

/* On Android an unwinder takes the lock that dlopen holds, which hangs a constructor that waits for a thread
 * that allocates. arm64 code there keeps frame pointers by default. */
#if defined(MEMTRAFFIC_FRAME_POINTERS)
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAIN_STACK_BYTES = 8 << 20 /* the kernel maps nothing else this near */
};

struct frame {
    const struct frame *outer;
    uintptr_t return_address;
};

/* Without a memory tag, or the signature of pointer authentication. */
static uintptr_t plain(uintptr_t pointer)
{
    return pointer & ((UINT64_C(1) << 48) - 1);
}

static uintptr_t without_signature(uintptr_t address)
{
#ifdef __aarch64__
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link)); /* xpaclri, which older cores pass over */
    return link;
#else
    return address;
#endif
}

/* 0 on a stack that is not the thread's own, such as a coroutine's. */
static uintptr_t end_of_stack(uintptr_t inside)
{
    uintptr_t main_end = getauxval(AT_RANDOM); /* those bytes lie above main's frames */
    if (main_end - inside < MAIN_STACK_BYTES)
        return main_end;
    pthread_attr_t attributes;
    if (syscall(SYS_gettid) == syscall(SYS_getpid) || pthread_getattr_np(pthread_self(), &attributes))
        return 0;
    void *start = NULL;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &start, &size);
    pthread_attr_destroy(&attributes);
    return inside - plain((uintptr_t)start) < size ? plain((uintptr_t)start) + size : 0;
}

static void walk_stack(struct walk *walk)
{
    uintptr_t at = plain((uintptr_t)__builtin_frame_address(0));
    uintptr_t end = end_of_stack(at);
    while (at % sizeof at == 0 && at + sizeof(struct frame) <= end) {
        const struct frame *frame = (const struct frame *)at;
        uintptr_t outer = plain((uintptr_t)frame->outer);
        if (!add_frame(walk, without_signature(frame->return_address)) || outer <= at)
            break;
        at = outer;
    }
}
#elif defined(__ANDROID__)
/* Arm and Thumb code have no common form of frame, so the stack is the caller alone. */
static void walk_stack(struct walk *walk)
{
    add_frame(walk, walk->caller);
}
#else
#include <unwind.h>

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *walk)
{
    return add_frame(walk, _Unwind_GetIP(context)) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void walk_stack(struct walk *walk)
{
    _Unwind_Backtrace(visit, walk);
}
#endif

size_t stack_beyond(const void *caller, uint64_t *addresses, size_t most)
{
    struct walk walk = {.caller = (uintptr_t)caller, .next = addresses, .end = addresses + most};
    walk_stack(&walk);
    return (size_t)(walk.next - addresses);
}
