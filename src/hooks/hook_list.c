#include "hooks/hook_list.h"

#include "hooks/names.h"
#include "os/text.h"

#include <stdlib.h>
#include <string.h>

/* One group of rows for each runtime. */
static const struct hook token_hooks[] = {
    /* llama.cpp b9222: llama.h and ggml-backend.h. llama_synchronize and every getter of results end in the
       wait. */
    {"llama_decode", HOOK_DECODE, TOKEN_REGION, 1},
    {"ggml_backend_sched_synchronize", HOOK_WAIT},
    {"llama_model_load_from_file llama_load_model_from_file", HOOK_MODEL_FILE},
    /* llama.cpp f5e6915c2: llama.h, where these succeed llama_decode. */
    {"llama_process", HOOK_DECODE, TOKEN_REGION, 2, .private_batch = true},
    {"llama_batch_ext_add llama_batch_ext_add_token llama_batch_ext_add_embd llama_batch_ext_add_embd_row",
     HOOK_BATCH_ADD},
    {"llama_batch_ext_clear llama_batch_ext_free", HOOK_BATCH_EMPTY},
};

/* From the Khronos registries. A function that is looked up may be the driver's own, which has no symbol. */
static const struct hook frame_hooks[] = {
    {"vkQueuePresentKHR", HOOK_PRESENT, FRAME_REGION, .underneath = true},
    {"vkGetDeviceProcAddr vkGetInstanceProcAddr", HOOK_LOOKUP, .argument = 1},
    {"eglSwapBuffers", HOOK_PRESENT, FRAME_REGION},
    {"eglSwapBuffersWithDamageKHR", HOOK_PRESENT, FRAME_REGION},
    {"eglSwapBuffersWithDamageEXT", HOOK_PRESENT, FRAME_REGION},
    {"eglGetProcAddress", HOOK_LOOKUP},
    {"glXSwapBuffers", HOOK_PRESENT, FRAME_REGION},
};

static const struct hook system_hooks[] = {
    /* What dynamic loaders call for a debugger's sake: glibc and musl, then bionic. */
    {"_dl_debug_state rtld_db_dlactivity", HOOK_LOADER},
    /* The ways to leave a function other than by its return. */
    {"__cxa_begin_catch", HOOK_CATCH},
    {"_Unwind_SetIP", HOOK_LANDING, .argument = 1}, /* Rust's panics have no catch function */
    {"swapcontext jump_fcontext", HOOK_SWITCH},
    {"longjmp _longjmp siglongjmp __longjmp_chk", HOOK_LONGJMP},
    /* See trap_signal.h. The rest of each libc's functions for signals end in these. */
    {"pthread_sigmask sigprocmask sigprocmask64", HOOK_SIGNAL_MASK},
    {"sigaction sigaction64", HOOK_SIGNAL_ACTION},
};

_Static_assert(MTP_COUNT(token_hooks) + MTP_COUNT(frame_hooks) + MTP_COUNT(system_hooks) + MAX_USER_HOOKS <=
                   MAX_HOOKS,
               "every hook needs a bit");

static void append(struct hook_list *list, const struct hook *rows, size_t count)
{
    if (list->count == 0) {
        memcpy(list->items, system_hooks, sizeof system_hooks);
        list->count = MTP_COUNT(system_hooks);
    }
    memcpy(list->items + list->count, rows, count * sizeof *rows);
    list->count += count;
}

static const struct hook *find_region(const struct hook_list *list, const char *region)
{
    for (const struct hook *hook = list->items; hook < list->items + list->count; hook++)
        if (hook_is_users(hook) && !strcmp(hook->region, region))
            return hook;
    return NULL;
}

static int check(const struct hook_list *list, const struct hook *hook, struct mtp_error *err)
{
    if (!*hook->function || !*hook->region)
        return mtp_fail(err, MTP_E_INVALID, "it takes FUNCTION or NAME=FUNCTION");
    if (strlen(hook->function) >= MAX_FUNCTION_NAME)
        return mtp_fail(err, MTP_E_INVALID, "a function's name has at most %d bytes", MAX_FUNCTION_NAME - 1);
    if (strlen(hook->region) > MTP_MAX_REGION_NAME)
        return mtp_fail(err, MTP_E_INVALID,
                        "a region's name has at most %d bytes; give a shorter one as NAME=FUNCTION",
                        MTP_MAX_REGION_NAME);
    if (list->user_count == MAX_USER_HOOKS)
        return mtp_fail(err, MTP_E_INVALID, "more than %d functions", MAX_USER_HOOKS);
    const struct hook *other = find_region(list, hook->region);
    if (other && other->role != hook->role)
        return mtp_fail(err, MTP_E_INVALID,
                        "'%s' is made by both --region and --mark; name one as NAME=FUNCTION", hook->region);
    return 0;
}

/* The = that ends NAME, or NULL. One that is part of an operator does not. */
static const char *find_end_of_name(const char *spec)
{
    const char *sign = strchr(spec, '='), *keyword = strstr(spec, "operator");
    if (!sign || !keyword || keyword > sign || (keyword > spec && !strchr(": ", keyword[-1])))
        return sign;
    keyword += strlen("operator");
    return sign < keyword + strspn(keyword, " " OPERATOR_SIGNS) ? NULL : sign;
}

int hook_list_add(struct hook_list *list, const char *spec, enum hook_role role, struct mtp_error *err)
{
    const char *sign = find_end_of_name(spec);
    char *region = sign ? strndup(spec, (size_t)(sign - spec)) : strdup(spec);
    char *function = strdup(sign ? sign + 1 : spec);
    int rc = region && function ? 0 : mtp_fail_memory(err);
    struct hook hook = {function, role, region};
    if (rc == 0) {
        memmove(region, mtp_trim(region), strlen(mtp_trim(region)) + 1);
        memmove(function, mtp_trim(function), strlen(mtp_trim(function)) + 1);
        rc = check(list, &hook, err);
    }
    if (rc) {
        free(region);
        free(function);
        return rc;
    }
    const struct hook *sharer = find_region(list, region);
    hook.region_number = sharer ? sharer->region_number : list->user_count;
    append(list, &hook, 1);
    list->user_count++;
    return 0;
}

void hook_list_add_tokens(struct hook_list *list)
{
    if (!list->tokens)
        append(list, token_hooks, MTP_COUNT(token_hooks));
    list->tokens = true;
}

void hook_list_add_frames(struct hook_list *list)
{
    if (!list->frames)
        append(list, frame_hooks, MTP_COUNT(frame_hooks));
    list->frames = true;
}

void hook_list_free(struct hook_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (hook_is_users(&list->items[i])) {
            free((char *)list->items[i].function);
            free((char *)list->items[i].region);
        }
    }
}
