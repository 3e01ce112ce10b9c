/* A return is caught by a breakpoint at the return address, and told from others by the stack pointer. The
 * stack itself is never changed, so unwinders and pointer authentication see what they always do. */
#include "hooks/calls.h"

#include "hooks/batches.h"
#include "hooks/boundary.h"
#include "hooks/findings.h"
#include "hooks/machine.h"
#include "hooks/modules.h"
#include "hooks/sites.h"

#include <limits.h>
#include <stdlib.h>

static uint32_t new_serial(void)
{
    static uint32_t count;
    return ++count | 1U << 31; /* apart from those of the program's own markers */
}

static void report(const struct thread *thread, pid_t tid, const char *region, uint32_t ends, uint32_t begins)
{
    boundary_send(boundary_read(thread, tid, ends, begins), region);
}

static void finish_decode(struct thread *thread)
{
    boundary_send(thread->decode.returned, thread->decode.region);
    thread->decode = (struct decode){0};
}

void calls_forget(struct thread *thread)
{
    finish_decode(thread);
    thread->call_count = 0;
    thread->landing = 0;
    memset(thread->marks, 0, sizeof thread->marks);
}

static void on_return(struct thread *thread, const struct call *call, const struct stop *stop)
{
    if (call->gives) {
        if (stop->result)
            site_plant_entry(thread, stop->result, call->gives);
    } else if (call->hook->role == HOOK_REGION) {
        report(thread, thread->tid, call->region, call->serial, 0);
    } else if (call->hook->role == HOOK_DECODE) {
        thread->decode =
            (struct decode){call->region, call->serial, boundary_read(thread, thread->tid, call->serial, 0)};
    } else if (call->hook->role == HOOK_WAIT && thread->decode.returned) {
        report(thread, thread->tid, thread->decode.region, thread->decode.serial, 0);
        free(thread->decode.returned);
        thread->decode = (struct decode){0};
    }
}

/* A function and the one that it tail-calls return together. */
static bool take_returns(struct thread *thread, const struct stop *stop)
{
    bool any = false;
    while (thread->call_count && thread->calls[thread->call_count - 1].stack <= stop->stack) {
        struct call call = thread->calls[--thread->call_count];
        if (call.stack == stop->stack && call.return_address == stop->pc) {
            if (machine_has_returned(thread, stop))
                on_return(thread, &call, stop);
            any = true;
        } else if (call.stack == stop->stack) {
            thread->call_count++;
            break;
        }
    }
    return any;
}

/* A call is over, without having returned, once a new one is made from its caller's frame or from above. */
static void abandon_calls_under(struct thread *thread, const struct call *next)
{
    for (; thread->call_count; thread->call_count--) {
        const struct call *call = &thread->calls[thread->call_count - 1];
        if (call->stack > next->stack ||
            (call->stack == next->stack && call->return_address == next->return_address))
            return;
    }
}

/* The buffer's contents are scrambled, but one that lies in a call's own frames was filled during that call.
 */
static void abandon_calls_left_by_jump(struct thread *thread, uint64_t buffer, uint64_t stack)
{
    while (thread->call_count && !(buffer >= stack && buffer < thread->calls[thread->call_count - 1].stack))
        thread->call_count--;
}

/* The frame where an unwinder lands is the innermost that is left. */
static void abandon_calls_unwound(struct thread *thread, uint64_t stack)
{
    while (thread->call_count && thread->calls[thread->call_count - 1].stack <= stack)
        thread->call_count--;
    thread->landing = 0;
}

static const struct call *open_call_like(const struct thread *thread, const struct hook *hook)
{
    for (const struct call *call = thread->calls; call < thread->calls + thread->call_count; call++)
        if (call->hook && call->hook->role == hook->role && call->hook->region_number == hook->region_number)
            return call;
    return NULL;
}

static void await_return(struct thread *thread, const struct call *call)
{
    struct call *calls = mtp_grow(thread->calls, thread->call_count, sizeof *calls);
    if (calls)
        thread->calls = calls;
    if (calls && site_plant(thread, call->return_address))
        calls[thread->call_count++] = *call;
}

static void begin(struct thread *thread, struct call *call, const char *region)
{
    call->region = region;
    call->serial = new_serial();
    await_return(thread, call);
    report(thread, thread->tid, region, 0, call->serial);
}

static void mark(struct thread *thread, pid_t tid, const char *region, uint32_t *serial)
{
    uint32_t ends = *serial;
    report(thread, tid, region, ends, *serial = new_serial());
}

static void present(struct thread *thread, const struct hook *hook)
{
    struct space *space = thread->space;
    if (hook->underneath && space->frame.from_above)
        return;
    space->frame.from_above |= !hook->underneath;
    space->frame.tid = space->frame.tid ? space->frame.tid : thread->tid;
    mark(thread, space->frame.tid, hook->region, &space->frame.serial);
}

/* A return is awaited only to tell a present that another hands on. That doubles the cost of a frame, so it
 * is given up for as long as all presents come by one function. */
static bool may_be_handed_on(struct space *space, const struct call *call)
{
    enum {
        TRIAL_PRESENTS = 4
    };
    space->frame.has_several_ways |=
        space->frame.count && (space->frame.entry != call->entry || space->frame.hook != call->hook);
    space->frame.entry = call->entry;
    space->frame.hook = call->hook;
    return ++space->frame.count <= TRIAL_PRESENTS || space->frame.has_several_ways;
}

static void begin_decode(struct thread *thread, struct call *call, const struct stop *stop)
{
    static bool has_seen_one;
    unsigned argument = call->hook->argument;
    uint64_t tokens = 0;
    finish_decode(thread);
    if (!call->hook->private_batch) {
        tracer.debugger->read(thread, machine_struct_argument(stop, argument), &tokens, sizeof(int32_t));
    } else if ((int)stop->arguments[argument - 1] != 1) {
        return;
    } else if (!(tokens = batch_tokens(thread->space, stop->arguments[argument]))) {
        if (has_seen_one || tracer.plan->program) /* else it was filled before we attached */
            findings_warn(MTP_NOTE_HOOKS_INCOMPLETE,
                          "--tokens did not see a batch being filled, so its decode is missed");
        has_seen_one = true;
        return;
    }
    has_seen_one = true;
    findings_note_decode(thread);
    begin(thread, call, tokens == 1 ? TOKEN_REGION : PREFILL_REGION);
}

/* In pieces, because each word is a system call and most strings are short. */
static void read_string(const struct thread *thread, uint64_t address, char *text, size_t size)
{
    enum {
        PIECE = 32
    };
    memset(text, 0, size);
    for (size_t at = 0; at + PIECE < size && strlen(text) == at; at += PIECE)
        tracer.debugger->read(thread, address + at, text + at, PIECE);
}

static uint64_t hooks_named(const char *function)
{
    uint64_t hooks = 0;
    for (size_t i = 0; i < tracer.hook_count; i++)
        if (tracer.hooks[i].region && !strcmp(tracer.hooks[i].function, function))
            hooks |= UINT64_C(1) << i;
    return hooks;
}

static bool is_measured(const struct thread *thread)
{
    for (size_t i = 0; i < tracer.plan->id_count; i++)
        if (tracer.plan->ids[i] == thread->tid)
            return true;
    return !tracer.plan->only_these_threads;
}

static void warn_of_coroutines(const struct thread *thread)
{
    for (const struct call *call = thread->calls; call < thread->calls + thread->call_count; call++)
        if (call->serial)
            findings_warn(MTP_NOTE_HOOKS_INCOMPLETE,
                          "%s switches coroutines, so other calls of it may be missed", call->hook->function);
}

static void on_entry(struct thread *thread, struct call call, const struct stop *stop)
{
    const struct hook *hook = call.hook;
    const struct call *outer = open_call_like(thread, hook);
    uint64_t argument = stop->arguments[hook->argument];
    char text[PATH_MAX];
    switch (hook->role) {
    case HOOK_REGION:
        if (!outer)
            begin(thread, &call, hook->region);
        break;
    case HOOK_MARK: /* neither a wrapped function nor a loop back to the entry is another call */
        if (!outer || (outer->entry == call.entry && outer->stack != call.stack))
            mark(thread, thread->tid, hook->region, &thread->marks[hook->region_number]);
        if (!outer)
            await_return(thread, &call);
        break;
    case HOOK_PRESENT:
        if (!outer)
            present(thread, hook);
        if (may_be_handed_on(thread->space, &call) && !outer)
            await_return(thread, &call);
        break;
    case HOOK_DECODE:
        if (!outer)
            begin_decode(thread, &call, stop);
        break;
    case HOOK_BATCH_ADD:
        batch_add_token(thread->space, argument);
        break;
    case HOOK_BATCH_EMPTY:
        batch_empty(thread->space, argument);
        break;
    case HOOK_WAIT:
        if (!outer && thread->decode.returned)
            await_return(thread, &call);
        break;
    case HOOK_MODEL_FILE:
        read_string(thread, argument, text, sizeof text);
        findings_note_model(thread, text);
        break;
    case HOOK_LOOKUP:
        read_string(thread, argument, text, 128);
        if ((call.gives = hooks_named(text)))
            await_return(thread, &call);
        break;
    case HOOK_LOADER:
        modules_scan(thread, true);
        break;
    case HOOK_CATCH: /* being called was enough */
    case HOOK_SIGNAL_MASK:
    case HOOK_SIGNAL_ACTION:
        break;
    case HOOK_LANDING:
        if (thread->call_count && site_plant(thread, argument))
            thread->landing = argument;
        break;
    case HOOK_SWITCH:
        warn_of_coroutines(thread);
        break;
    case HOOK_LONGJMP:
        abandon_calls_left_by_jump(thread, argument, call.stack);
        break;
    }
}

static bool is_awaited(const struct space *space, uint64_t address)
{
    for (size_t i = 0; i < tracer.thread_count; i++)
        for (size_t j = 0; tracer.threads[i]->space == space && j < tracer.threads[i]->call_count; j++)
            if (tracer.threads[i]->calls[j].return_address == address ||
                tracer.threads[i]->landing == address)
                return true;
    return false;
}

/* A goroutine may return on another thread, and its mark's next call must not then look like a loop. */
static bool take_moved_mark(const struct space *space, const struct stop *stop)
{
    for (size_t i = 0; i < tracer.thread_count; i++) {
        struct thread *other = tracer.threads[i];
        const struct call *call =
            other->space == space && other->call_count ? &other->calls[other->call_count - 1] : NULL;
        if (call && call->hook && call->hook->role == HOOK_MARK && call->stack == stop->stack &&
            call->return_address == stop->pc) {
            other->call_count--;
            return true;
        }
    }
    return false;
}

void calls_on_breakpoint(struct thread *thread, const struct stop *stop)
{
    if (stop->pc == thread->landing)
        abandon_calls_unwound(thread, stop->stack);
    bool returned = take_returns(thread, stop) || take_moved_mark(thread->space, stop);
    struct site *site = site_find(thread->space, stop->pc);
    uint64_t hooks = site->entry_of, resolves = site->resolver_of;
    if (!hooks && !resolves) {
        /* A return address may also be the head of a hot loop. */
        if (!returned && !is_awaited(thread->space, stop->pc))
            site_lift(thread, site);
        return;
    }
    if (!(hooks & ~signal_hooks()) && !resolves) /* a signal handler may call them on a stack of its own */
        return;
    struct call call = machine_call(thread, stop);
    abandon_calls_under(thread, &call);
    for (size_t i = 0; i < tracer.hook_count; i++) {
        call.hook = &tracer.hooks[i];
        if (hook_is_in(hooks, i) && (!call.hook->region || is_measured(thread))) {
            findings_note_called(i);
            on_entry(thread, call, stop);
        }
    }
    call.hook = NULL;
    if ((call.gives = resolves))
        await_return(thread, &call);
}
