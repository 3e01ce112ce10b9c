#include "hooks/modules.h"

#include "hooks/findings.h"
#include "hooks/sites.h"
#include "hooks/symbols.h"
#include "os/child.h"
#include "os/file.h"
#include "os/hash.h"
#include "os/text.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum {
    LARGEST_MAPS = 64 << 20,
    IDENTIFYING_BYTES = 1024, /* the headers, and as linkers lay them out, the build id */
};

struct mappings mappings_read(pid_t tid)
{
    struct mappings all = {0};
    if (mtp_read_file(&all.text, LARGEST_MAPS, "/proc/%d/maps", tid))
        return (struct mappings){0};
    for (char *rest = all.text, *line; (line = mtp_next_item(&rest, "\n"));) {
        struct mapping *items = mtp_grow(all.items, all.count, sizeof *items);
        if (!items)
            break;
        all.items = items;
        all.count += mapping_parse(line, &items[all.count]);
    }
    return all;
}

void mappings_free(struct mappings *mappings)
{
    free(mappings->items);
    free(mappings->text);
}

struct module {
    const struct thread *thread;
    const struct mappings *all;
    const struct mapping *code;
    const struct mapping *header; /* at an offset, if the library lies in an APK */
    struct file_view file;
    bool has_run, has_go;
    const char *first_match[MAX_HOOKS];
};

static bool find_header(struct module *module)
{
    for (size_t i = (size_t)(module->code - module->all->items) + 1; i-- > 0;) {
        char magic[SELFMAG];
        module->header = &module->all->items[i];
        if (!strcmp(module->header->path, module->code->path) &&
            tracer.debugger->read(module->thread, module->header->address, magic, SELFMAG) == SELFMAG &&
            !memcmp(magic, ELFMAG, SELFMAG))
            return true;
    }
    return false;
}

/* The path may be another file's by now, and a breakpoint by its symbols would land inside an instruction. */
static bool open_if_same(struct module *module, const char *path)
{
    unsigned char start[IDENTIFYING_BYTES];
    if (!view_open(path, module->header->offset, &module->file))
        return false;
    size_t size = MTP_MIN(sizeof start, module->file.size);
    if (tracer.debugger->read(module->thread, module->header->address, start, size) == size &&
        !memcmp(start, module->file.bytes, size))
        return true;
    view_close(&module->file);
    return false;
}

static bool open_module(struct module *module)
{
    const struct mapping *code = module->code;
    pid_t tid = module->thread->tid;
    char in_its_root[PATH_MAX + 32], program[32], mapped[96];
    snprintf(in_its_root, sizeof in_its_root, "/proc/%d/root%s", tid, code->path);
    snprintf(program, sizeof program, "/proc/%d/exe", tid);
    snprintf(mapped, sizeof mapped, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, code->address,
             code->address + code->size);
    return open_if_same(module, code->path) || open_if_same(module, in_its_root) ||
           open_if_same(module, program) || open_if_same(module, mapped);
}

static bool is_code_of(const struct module *module, uint64_t address)
{
    return address - module->code->address < module->code->size;
}

static uint64_t address_of(const struct module *module, uint64_t offset)
{
    return module->code->address + module->header->offset + offset - module->code->offset;
}

struct choice {
    const struct module *definer, *user;
    uint64_t hooks;
};

static void take_choice(uint64_t distance, void *user)
{
    const struct choice *choice = user;
    uint64_t address = 0;
    tracer.debugger->read(choice->user->thread, choice->user->header->address + distance, &address,
                          sizeof address);
    if (is_code_of(choice->definer, address))
        site_plant_entry(choice->user->thread, address, choice->hooks);
}

/* A resolver that has run already has left its choice in the slots of the modules that call the function. */
static void find_choice(const struct module *definer, const struct symbol *ifunc, uint64_t hooks)
{
    for (size_t i = 0; i < definer->all->count; i++) {
        struct module user = {definer->thread, definer->all, &definer->all->items[i]};
        if (!user.code->executable || !find_header(&user) || !open_module(&user))
            continue;
        elf_each_slot(user.file, ifunc, user.code == definer->code, take_choice,
                      &(struct choice){definer, &user, hooks});
        view_close(&user.file);
    }
}

static void check_overloads(struct module *module, size_t hook, const char *symbol)
{
    const char *first = module->first_match[hook], *typed = tracer.hooks[hook].function;
    module->first_match[hook] = symbol = mangled_function_of(symbol) ? mangled_function_of(symbol) : symbol;
    if (first && strpbrk(typed, "(<") &&
        strncmp(first, symbol, MTP_MAX(strcspn(first, ".@"), strcspn(symbol, ".@"))) != 0)
        findings_warn(
            MTP_NOTE_FUNCTION_AMBIGUOUS,
            "%s takes in all its overloads and template instances; for one alone, give its symbol from nm",
            typed);
}

static bool is_listed(const char *list, const char *name)
{
    if (name[0] == '_' && name[1] == 'Z') /* most symbols are C++'s, and no row has one */
        return false;
    for (const char *at = list; (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ' ') && strchr(" ", at[strlen(name)]))
            return true;
    return false;
}

static void take_symbol(const struct symbol *symbol, void *user)
{
    struct module *module = user;
    uint64_t address = address_of(module, symbol->offset), hooks = 0;
    module->has_go |= mtp_starts_with(symbol->name, "runtime.morestack");
    for (size_t i = 0; i < tracer.hook_count && is_code_of(module, address); i++) {
        bool is_users = hook_is_users(&tracer.hooks[i]);
        if (is_users ? name_matches(&tracer.names[i], symbol->name)
                     : is_listed(tracer.hooks[i].function, symbol->name)) {
            hooks |= UINT64_C(1) << i;
            check_overloads(module, i, symbol->name);
        }
    }
    if (!tracer.debugger->changes_code)
        hooks &= ~signal_hooks();
    if (hooks && !symbol->indirect) {
        site_plant_entry(module->thread, address, hooks);
    } else if (hooks) {
        struct site *resolver = site_plant(module->thread, address);
        if (resolver)
            resolver->resolver_of |= hooks;
        findings_note_found(hooks);
        if (module->has_run)
            find_choice(module, symbol, hooks);
    }
}

/* Go's names have a package and a dot, which tells them from the C in the same program. */
static void check_goroutines(const struct module *module)
{
    for (size_t i = 0; module->has_go && i < tracer.hook_count; i++)
        if (module->first_match[i] && strchr(tracer.hooks[i].function, '.'))
            findings_warn(
                MTP_NOTE_HOOKS_INCOMPLETE,
                "Go moves calls of %s between threads and stacks, so some may be missed or counted twice",
                tracer.hooks[i].function);
}

static void scan_module(struct module *module)
{
    if (!find_header(module))
        return;
    bool readable = open_module(module);
    findings_note_module(module->code->path, module->header->offset, readable);
    if (!readable)
        return;
    elf_each_function(module->file, take_symbol, module);
    check_goroutines(module);
    view_close(&module->file);
}

static bool is_known(const struct space *space, uint64_t hash)
{
    for (size_t i = 0; i < space->module_count; i++)
        if (space->modules[i] == hash)
            return true;
    return false;
}

void modules_scan(const struct thread *thread, bool has_run)
{
    struct space *space = thread->space;
    struct mappings all = mappings_read(thread->tid);
    uint64_t *hashes = calloc(all.count + 1, sizeof *hashes);
    size_t count = 0;
    if (!all.count && mtp_process_is_running(thread->tid))
        findings_warn(MTP_NOTE_HOOKS_INCOMPLETE,
                      "process %d is undumpable, so calls in its new libraries are missed", thread->pid);
    /* bionic tells of an unloading beforehand, so the library may be back, unseen, at the same address. */
    if (sites_drop_stale(thread))
        space->module_count = 0;
    for (const struct mapping *code = all.items; hashes && code < all.items + all.count; code++) {
        if (!code->executable || code->path[0] != '/' || code->path[1] == '/')
            continue;
        hashes[count] = mtp_hash(code->path, strlen(code->path)) + code->address;
        if (!is_known(space, hashes[count++]))
            scan_module(&(struct module){thread, &all, code, .has_run = has_run});
    }
    free(space->modules);
    space->modules = hashes;
    space->module_count = count;
    mappings_free(&all);
}
