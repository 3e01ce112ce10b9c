#include "hooks/near_names.h"

#include "hooks/symbols.h"
#include "os/text.h"

#include <string.h>

static void keep(struct near_names *near, const char *name, size_t distance)
{
    size_t at = 0;
    for (size_t i = 0; i < near->count; i++) {
        if (!strcmp(near->best[i].name, name))
            return;
        at += near->best[i].distance <= distance;
    }
    if (at == MTP_COUNT(near->best))
        return;
    near->count = MTP_MIN(near->count + 1, MTP_COUNT(near->best));
    memmove(&near->best[at + 1], &near->best[at], (near->count - 1 - at) * sizeof *near->best);
    near->best[at].distance = distance;
    mtp_copy(near->best[at].name, sizeof near->best[at].name, name);
}

/* A slip of the hand comes before a name that only contains the typed one. Missing scopes are no slip. */
static void consider(const struct symbol *symbol, void *user)
{
    struct near_names *near = user;
    const char *wanted = near->wanted->plain;
    char plain[MAX_FUNCTION_NAME];
    if (!plain_name_of(symbol->name, plain) || strlen(plain) >= sizeof near->best->name)
        return;
    size_t too_many = strlen(wanted) / 4 + 2, distance = too_many;
    for (const char *tail = plain; tail; tail = (tail = strstr(tail, "::")) ? tail + 2 : NULL)
        distance = mtp_slips_between(tail, wanted, distance);
    if (distance < too_many)
        keep(near, plain, distance);
    else if (*wanted && strstr(plain, wanted))
        keep(near, plain, too_many + strlen(plain));
}

void near_names_search(struct near_names *near, struct file_view file)
{
    elf_each_function(file, consider, near);
}
