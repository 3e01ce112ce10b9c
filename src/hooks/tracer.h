/* What the parts of the tracer process share. */
#ifndef MTP_HOOKS_TRACER_H
#define MTP_HOOKS_TRACER_H

#include "hooks/detour.h"
#include "hooks/hooks.h"
#include "hooks/names.h"

/* An address that has, or had, a breakpoint. */
struct site {
    uint64_t address;
    uint64_t entry_of, resolver_of; /* sets of hooks; both are empty where calls only return */
    uint64_t detour;                /* 0 until it is needed */
    unsigned char code[LONGEST_INSTRUCTION];
    bool planted, announced;
};

/* An address space. Threads share one, and so does a child of vfork. */
struct space {
    unsigned users;
    struct site *sites;
    size_t site_count;
    uint64_t *modules; /* hashes of the mappings whose symbols have been read */
    size_t module_count;
    struct detour_area {
        uint64_t next, end;
    } * areas;
    size_t area_count;
    struct batch {
        uint64_t address, tokens;
    } * batches;
    size_t batch_count;
    struct {
        pid_t tid; /* the first that presented; it lends its id to every frame */
        uint32_t serial;
        bool from_above; /* an interface that is not `underneath` has presented */
        bool has_several_ways;
        uint64_t entry, count; /* of the latest present, and how many there were */
        const struct hook *hook;
    } frame;
    uint64_t system_call; /* the address of such an instruction */
    int connection;       /* to Valgrind's gdbserver, or to /proc/PID/mem; 0 if there is none */
};

/* A call whose return is awaited. */
struct call {
    const struct hook *hook; /* NULL for an ifunc's resolver */
    uint64_t entry, return_address;
    uint64_t stack; /* the stack pointer after its return */
    uint64_t gives; /* the hooks whose function it returns the address of */
    const char *region;
    uint32_t serial;
};

/* A decode that has returned, but whose work may go on. */
struct decode {
    const char *region;
    uint32_t serial;
    struct mtp_marker *returned; /* its end, unless the thread goes on to wait for the work */
};

enum {
    TRAP_DEFAULT,
    TRAP_IGNORED,
};

/* What the program has made of SIGTRAP. A new thread or process inherits it. */
struct trap_signal {
    uint64_t mask;
    uint64_t action; /* one of the two above, or a handler */
    bool was_reset;  /* the kernel has the default action, because of a breakpoint */
};

struct thread {
    pid_t pid, tid;
    struct space *space; /* NULL while a new thread's origin is unknown */
    struct call *calls;  /* outermost first */
    size_t call_count;
    uint32_t marks[MAX_USER_HOOKS]; /* the open instance of each region_number */
    struct decode decode;
    uint64_t landing; /* where an unwinder is about to resume it */
    int first_stop;   /* the signal that it was waiting with while its origin was unknown */
    struct trap_signal trap;
    bool calls_sigaction;  /* for SIGTRAP, and has yet to reach the kernel */
    bool handles_trap;     /* and has it blocked for that */
    const void *trap_info; /* the siginfo_t of the SIGTRAP that it has stopped for, or NULL */
};

/* A thread's registers at a breakpoint. The arguments and the return address hold only at a function's entry.
 */
struct stop {
    uint64_t pc, stack, result;
    uint64_t arguments[4];
    uint64_t link_register;
};

/* How threads are stopped: by ptrace, or under the model by Valgrind's gdbserver. A thread that is passed is
 * stopped. */
struct debugger {
    int (*attach)(struct mtp_error *err);
    /* Until SIGTERM, and then takes the breakpoints out and calls tracer_finish. */
    void (*run)(void);
    /* Returns how many bytes there were. */
    size_t (*read)(const struct thread *thread, uint64_t address, void *buffer, size_t size);
    bool (*set_breakpoint)(const struct thread *thread, const struct site *site, bool on);
    void (*before_reading_totals)(const struct thread *thread); /* optional */
    bool changes_code;
};

extern const struct debugger ptrace_debugger, valgrind_debugger;

extern struct tracer {
    const struct hook_plan *plan;
    const struct hook *hooks;
    size_t hook_count;
    struct function_name *names; /* of each hook */
    const struct debugger *debugger;
    struct hook_findings *findings;
    struct thread **threads;
    size_t thread_count;
    uint64_t hooks_with_role[HOOK_ROLES];
    int lifeline;
} tracer;

/* They serve only to undo what a trap does to the program's signals. */
static inline uint64_t signal_hooks(void)
{
    return tracer.hooks_with_role[HOOK_SIGNAL_MASK] | tracer.hooks_with_role[HOOK_SIGNAL_ACTION];
}

/* Tells memtraffic that no more markers will come. */
void tracer_finish(void);

struct thread *thread_find(pid_t tid);
/* NULL when out of memory. */
struct thread *thread_add(pid_t tid);
/* Leaves its space and its open calls, if any, for those of `space`. */
void thread_move(struct thread *thread, pid_t pid, struct space *space);
void thread_remove(struct thread *thread);
/* NULL when out of memory. */
struct detour_area *space_add_area(struct space *space, struct detour_area area);
void space_release(struct space *space);

#endif
