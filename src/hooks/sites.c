#include "hooks/sites.h"

#include "hooks/findings.h"
#include "hooks/machine.h"

#include <inttypes.h>
#include <stdlib.h>

struct site *site_find(const struct space *space, uint64_t address)
{
    for (size_t i = 0; i < space->site_count; i++)
        if (space->sites[i].address == address)
            return &space->sites[i];
    return NULL;
}

static struct site *add_site(struct space *space, const struct site *site)
{
    struct site *sites = mtp_grow(space->sites, space->site_count, sizeof *sites);
    if (!sites)
        return NULL;
    space->sites = sites;
    sites[space->site_count] = *site;
    return &sites[space->site_count++];
}

/* The code is read anew each time, because a compiler at run time may have replaced it. */
static bool plant(const struct thread *thread, struct site *site)
{
    unsigned char code[LONGEST_INSTRUCTION] = {0};
    if (tracer.debugger->read(thread, site->address, code, sizeof code) < TRAP_BYTES)
        return false;
    if (memcmp(code, site->code, sizeof code) != 0)
        site->detour = 0;
    memcpy(site->code, code, sizeof code);
    return site->planted = tracer.debugger->set_breakpoint(thread, site, true);
}

struct site *site_plant(const struct thread *thread, uint64_t address)
{
    struct site *site = site_find(thread->space, address);
    if (!site)
        site = add_site(thread->space, &(struct site){.address = address});
    if (site && (site->planted || plant(thread, site)))
        return site;
    findings_warn(MTP_NOTE_HOOKS_INCOMPLETE,
                  "process %d: no breakpoint can be put at 0x%" PRIx64 ", so calls are missed", thread->pid,
                  address);
    return NULL;
}

void site_plant_entry(const struct thread *thread, uint64_t address, uint64_t hooks)
{
    struct site *site = site_plant(thread, address);
    if (site)
        site->entry_of |= hooks;
    findings_note_found(hooks);
}

void site_lift(const struct thread *thread, struct site *site)
{
    if (site->planted && tracer.debugger->set_breakpoint(thread, site, false))
        site->planted = false;
}

static bool code_begins_with(const struct thread *thread, uint64_t address, const void *expected)
{
    unsigned char code[TRAP_BYTES];
    return tracer.debugger->read(thread, address, code, sizeof code) == sizeof code &&
           !memcmp(code, expected, sizeof code);
}

bool sites_drop_stale(const struct thread *thread)
{
    struct space *space = thread->space;
    size_t before = space->site_count;
    for (size_t i = before; i-- > 0;) {
        struct site *site = &space->sites[i];
        bool trapped = site->planted && tracer.debugger->changes_code;
        if (code_begins_with(thread, site->address, trapped ? (const void *)TRAP : site->code))
            continue;
        if (!tracer.debugger->changes_code)
            site_lift(thread, site);
        *site = space->sites[--space->site_count];
    }
    return space->site_count < before;
}

/* Other threads of the parent may have changed it since the fork, so the child's memory decides. */
void sites_inherit(const struct thread *thread, const struct space *parent)
{
    struct space *space = thread->space;
    for (size_t i = 0; i < parent->site_count; i++) {
        struct site site = parent->sites[i];
        site.announced = false;
        unsigned char code[TRAP_BYTES];
        if (tracer.debugger->read(thread, site.address, code, sizeof code)) {
            site.detour = 0;
            site.planted = !memcmp(code, TRAP, sizeof code);
        }
        if (!add_site(space, &site))
            site_lift(thread, &site);
    }
    for (size_t i = 0; i < parent->area_count; i++)
        if (tracer.debugger->read(thread, parent->areas[i].end - 1, &(char){0}, 1))
            space_add_area(space, parent->areas[i]);
}
