#include "hooks/findings.h"

#include "hooks/modules.h"
#include "hooks/near_names.h"
#include "hooks/symbols.h"
#include "hooks/weights.h"
#include "os/text.h"

#include <limits.h>
#include <stdlib.h>

static struct {
    uint64_t found, called; /* sets of hooks */
    struct seen_module {
        char *path;
        uint64_t offset;
    } * modules;
    size_t module_count;
    char unreadable[128];
    uint64_t model_bytes;
    bool knows_model, several_models, decoded;
} seen;

void findings_warn(enum mtp_note_code code, const char *format, ...)
{
    struct hook_findings *findings = tracer.findings;
    struct hook_warning warning = {code};
    MTP_FORMAT(warning.text, sizeof warning.text, format);
    for (struct hook_warning *same = findings->warnings; same < findings->warnings + findings->warning_count;
         same++) {
        if (same->code != code)
            continue;
        /* A result has one warning of each code. Missed calls tend to have one cause in many processes. */
        size_t length = strlen(same->text);
        if (code != MTP_NOTE_HOOKS_INCOMPLETE && !strstr(same->text, warning.text))
            mtp_append(same->text, sizeof same->text, "%s Also, %s", same->text[length - 1] == '?' ? "" : ".",
                       warning.text);
        return;
    }
    if (findings->warning_count < MAX_HOOK_WARNINGS)
        findings->warnings[findings->warning_count++] = warning;
}

void findings_note_found(uint64_t hooks)
{
    seen.found |= hooks;
}

void findings_note_called(size_t hook)
{
    seen.called |= UINT64_C(1) << hook;
}

void findings_note_module(const char *path, uint64_t offset, bool readable)
{
    if (!readable)
        mtp_copy(seen.unreadable, sizeof seen.unreadable, path);
    for (size_t i = 0; i < seen.module_count; i++)
        if (seen.modules[i].offset == offset && !strcmp(seen.modules[i].path, path))
            return;
    struct seen_module *modules = mtp_grow(seen.modules, seen.module_count, sizeof *modules);
    if (!modules)
        return;
    seen.modules = modules;
    modules[seen.module_count] = (struct seen_module){strdup(path), offset};
    seen.module_count += modules[seen.module_count].path != NULL;
}

void findings_note_model(const struct thread *thread, const char *path)
{
    char from_here[PATH_MAX + 32];
    snprintf(from_here, sizeof from_here, "/proc/%d/%s/%s", thread->tid, *path == '/' ? "root" : "cwd", path);
    uint64_t bytes = weights_of_model(from_here);
    seen.several_models |= seen.knows_model && bytes != seen.model_bytes;
    seen.knows_model = true;
    seen.model_bytes = bytes;
}

/* A model that was loaded before we attached shows only as a mapping. */
void findings_note_decode(const struct thread *thread)
{
    struct mappings all =
        seen.decoded || seen.knows_model ? (struct mappings){0} : mappings_read(thread->tid);
    for (size_t i = 0; i < all.count; i++) {
        const char *path = all.items[i].path, *suffix = strrchr(path, '.');
        if (suffix && !strcmp(suffix, ".gguf") && (!strstr(path, "-of-0") || strstr(path, "-00001-of-")))
            findings_note_model(thread, path);
    }
    mappings_free(&all);
    seen.decoded = true;
}

static void explain_absence(size_t hook, char *text, size_t size)
{
    struct near_names near = {&tracer.names[hook]};
    for (size_t i = 0; i < seen.module_count; i++) {
        struct file_view file;
        if (view_open(seen.modules[i].path, seen.modules[i].offset, &file)) {
            near_names_search(&near, file);
            view_close(&file);
        }
    }
    text[0] = '\0';
    for (size_t i = 0; i < near.count; i++)
        mtp_append(text, size, "%s%s",
                   i == 0               ? "did you mean "
                   : i + 1 < near.count ? ", "
                                        : " or ",
                   near.best[i].name);
    if (near.count)
        mtp_append(text, size, "?");
    else
        mtp_append(text, size, "it may have been inlined, or stripped of its symbol");
    if (seen.unreadable[0])
        mtp_append(text, size, " (the symbols of %s could not be read)", seen.unreadable);
}

static void find_in_program(const struct symbol *symbol, void *found)
{
    for (size_t i = 0; i < tracer.hook_count; i++)
        *(uint64_t *)found |= (uint64_t)name_matches(&tracer.names[i], symbol->name) << i;
}

int findings_check_program(const char *path, struct mtp_error *err)
{
    struct file_view file;
    if (!view_open(path, 0, &file))
        return 0;
    bool is_32_bit = elf_is_32_bit(file);
    uint64_t found = elf_is_static(file) ? 0 : UINT64_MAX, decodes = tracer.hooks_with_role[HOOK_DECODE];
    if (!found)
        elf_each_function(file, find_in_program, &found);
    view_close(&file);
    if (is_32_bit)
        return mtp_fail(err, MTP_E_UNAVAILABLE,
                        "%s is a 32-bit program, and functions can be regions only in 64-bit ones", path);
    for (size_t i = 0; i < tracer.hook_count; i++) {
        if (hook_is_in(found, i) ||
            !(hook_is_users(&tracer.hooks[i]) || (hook_is_in(decodes, i) && !(found & decodes))))
            continue;
        char advice[256];
        findings_note_module(path, 0, true);
        explain_absence(i, advice, sizeof advice);
        mtp_fail(err, MTP_E_INVALID, "the static program %s has no function %s; %s", path,
                 tracer.hooks[i].function, advice);
        return tracer.plan->program
                   ? mtp_suggest(err,
                                 "if it starts another program that has it, put 'env' before the command")
                   : err->code;
    }
    return 0;
}

static void list_functions(uint64_t hooks, char *text, size_t size)
{
    text[0] = '\0';
    for (size_t i = 0; i < tracer.hook_count; i++)
        if (hook_is_in(hooks, i))
            mtp_append(text, size, "%s%s", *text ? " or " : "", tracer.hooks[i].function);
}

static void check_users_hooks(uint64_t hooks)
{
    char functions[256], advice[256];
    uint64_t absent = hooks & ~seen.found, idle = hooks & seen.found & ~seen.called;
    if (absent) {
        list_functions(absent, functions, sizeof functions);
        explain_absence((size_t)__builtin_ctzll(absent), advice, sizeof advice);
        findings_warn(MTP_NOTE_FUNCTION_NOT_FOUND, "no program or library had a function %s; %s%s", functions,
                      absent & (absent - 1) ? "as for the first, " : "", advice);
    }
    if (idle) {
        list_functions(idle, functions, sizeof functions);
        findings_warn(MTP_NOTE_FUNCTION_NOT_CALLED, "no call of %s was seen; its callers may have inlined it",
                      functions);
    }
}

static void check_tokens(uint64_t decodes)
{
    if (!(seen.found & decodes))
        findings_warn(MTP_NOTE_FUNCTION_NOT_FOUND,
                      "--tokens found no llama_decode or llama_process: the program is not llama.cpp, or is "
                      "linked statically and "
                      "stripped. For another runtime, use --region token=FUNCTION");
    else if (!seen.decoded)
        findings_warn(MTP_NOTE_FUNCTION_NOT_CALLED, "--tokens saw no decode");
    else if (seen.several_models || !seen.model_bytes)
        findings_warn(MTP_NOTE_WEIGHTS_UNKNOWN,
                      "%s, so a token is not compared with the weights; --expect token=BYTES does that",
                      seen.several_models ? "the tokens are those of several models"
                                          : "the model's file was not found");
    else
        tracer.findings->token_bytes = seen.model_bytes;
}

void findings_conclude(void)
{
    uint64_t users = tracer.hooks_with_role[HOOK_REGION] | tracer.hooks_with_role[HOOK_MARK];
    check_users_hooks(users);
    uint64_t decodes = tracer.hooks_with_role[HOOK_DECODE], presents = tracer.hooks_with_role[HOOK_PRESENT];
    tracer.findings->silent =
        (users & ~seen.called) | (seen.decoded ? 0 : decodes) | (seen.called & presents ? 0 : presents);
    if (seen.decoded && !(seen.called & tracer.hooks_with_role[HOOK_WAIT]))
        findings_warn(MTP_NOTE_HOOKS_INCOMPLETE,
                      "--tokens saw no wait for a decode, so a GPU's work may be left out");
    if (decodes)
        check_tokens(decodes);
    if (presents && !(seen.called & presents))
        findings_warn(
            seen.found & presents ? MTP_NOTE_FUNCTION_NOT_CALLED : MTP_NOTE_FUNCTION_NOT_FOUND,
            "--frames saw no present of Vulkan, EGL or GLX; %s",
            tracer.plan->program
                ? "for a program that draws off screen, use --mark frame=FUNCTION"
                : "if the program looked up its entry points before now, start it under memtraffic");
}
