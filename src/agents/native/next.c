#include "agents/native/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

static void *look_up(void *scope, const char *name)
{
    void *found = dlsym(scope, name);
    if (!found)
        dlerror(); /* the program would take the failure for its own */
    return found;
}

void *next_global(const char *name)
{
    int saved_errno = errno;
    void *found = look_up(RTLD_NEXT, name);
    errno = saved_errno;
    return found;
}

/* A search from the program itself finds the hook. */
static bool is_ours(const void *function)
{
    static const char own_data = 0;
    Dl_info ours;
    Dl_info theirs;
    return dladdr(&own_data, &ours) && dladdr(function, &theirs) && ours.dli_fbase == theirs.dli_fbase;
}

void *next_for_caller(const char *name, const void *caller)
{
    int saved_errno = errno;
    void *found = look_up(RTLD_NEXT, name);
    Dl_info place;
    /* The handle is never closed, so that what was found stays loaded. */
    void *library =
        !found && dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library)
        found = look_up(library, name);
    if (library && is_ours(found))
        found = NULL;
    errno = saved_errno;
    return found;
}
