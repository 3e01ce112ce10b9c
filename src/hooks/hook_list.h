/* Which functions to stop at, and what a call of each one means. */
#ifndef MTP_HOOKS_HOOK_LIST_H
#define MTP_HOOKS_HOOK_LIST_H

#include "os/error.h"

#define MAX_HOOKS 64 /* a set of them is a uint64_t */
#define MAX_USER_HOOKS 32
#define TOKEN_REGION "token"
#define PREFILL_REGION "prefill"
#define FRAME_REGION "frame"

enum hook_role {
    HOOK_REGION,        /* a call is an instance */
    HOOK_MARK,          /* a call ends one of the thread's instances and begins the next */
    HOOK_PRESENT,       /* the same for the whole process, since any thread may present */
    HOOK_DECODE,        /* a token or a prefill. The argument is the batch */
    HOOK_BATCH_ADD,     /* the argument is a private batch, which gains a token */
    HOOK_BATCH_EMPTY,   /* or loses them all */
    HOOK_WAIT,          /* returns once a decode's work is done */
    HOOK_MODEL_FILE,    /* the argument is the model's path */
    HOOK_LOOKUP,        /* returns the address of the function that the argument names */
    HOOK_LOADER,        /* libraries have come or gone */
    HOOK_CATCH,         /* its caller has caught an exception */
    HOOK_LANDING,       /* the argument is where an unwinder is about to resume the thread */
    HOOK_SWITCH,        /* the thread goes on with another coroutine */
    HOOK_LONGJMP,       /* the argument is where it jumps to */
    HOOK_SIGNAL_MASK,   /* it takes sigprocmask's arguments */
    HOOK_SIGNAL_ACTION, /* the argument is a signal, whose action it gives or sets */
};

#define HOOK_ROLES (HOOK_SIGNAL_ACTION + 1)

struct hook {
    const char *function; /* a row of ours that begins no region may list several, with spaces between */
    enum hook_role role;
    const char *region; /* NULL if it begins none */
    unsigned argument;  /* from 0 */
    bool underneath;    /* other interfaces are built on this one, and then only their presents count */
    /* The batch is given by its address, after a kind of work that is 1 for a decode. Otherwise it is a large
     * struct that begins with the count of tokens. */
    bool private_batch;
    size_t region_number; /* the same for all of the user's hooks that share a region */
};

struct hook_list {
    struct hook items[MAX_HOOKS];
    size_t count, user_count;
    bool tokens, frames;
};

/* [NAME=]FUNCTION, for HOOK_REGION or HOOK_MARK. */
int hook_list_add(struct hook_list *list, const char *spec, enum hook_role role, struct mtp_error *err);
void hook_list_add_tokens(struct hook_list *list);
void hook_list_add_frames(struct hook_list *list);
void hook_list_free(struct hook_list *list);

static inline bool hook_is_users(const struct hook *hook)
{
    return hook->role == HOOK_REGION || hook->role == HOOK_MARK;
}

static inline bool hook_is_in(uint64_t set, size_t hook)
{
    return set >> hook & 1;
}

#endif
