/* memtraffic's markers, with nothing to link:
 *
 *     MTP_REGION_BEGIN("load"); ... MTP_REGION_END("load");
 *     for (...) { MTP_MARK("token"); ... }
 *
 * Under `memtraffic stat` or `record` the first marker loads the library that memtraffic names in the
 * environment. Otherwise they do nothing. A static program cannot load one: link it with libmemtraffic.a and
 * include memtraffic.h instead. With glibc before 2.34, add -ldl. MTP_DISABLE compiles the markers away.
 *
 * It is C99 and C++, and may come before or after memtraffic.h. */
#ifndef MEMTRAFFIC_MARKERS_H
#define MEMTRAFFIC_MARKERS_H

#undef MTP_REGION_BEGIN
#undef MTP_REGION_END
#undef MTP_MARK

#if defined(MTP_DISABLE) || !defined(__linux__)
#define MTP_REGION_BEGIN(name) ((void)sizeof(name))
#define MTP_REGION_END(name) ((void)sizeof(name))
#define MTP_MARK(name) ((void)sizeof(name))
#else

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int mtp_marker_function(const char *name);

/* A program that has libmemtraffic anyway uses that, so that its own sessions hear these markers too. */
static mtp_marker_function mtp_linked_region_begin __attribute__((weakref("mtp_region_begin")));
static mtp_marker_function mtp_linked_region_end __attribute__((weakref("mtp_region_end")));
static mtp_marker_function mtp_linked_mark __attribute__((weakref("mtp_mark")));

static inline int mtp_marker_unheard(const char *name)
{
    (void)name;
    return 0;
}

/* NULL if the library cannot be loaded now, as when no descriptor is free. */
static inline mtp_marker_function *mtp_marker_load(const char *symbol)
{
    static int missed;
    /* A set-user-ID program must not run code that its caller names. */
    const char *path = getauxval(AT_SECURE) ? NULL : getenv("MEMTRAFFIC_MARKERS");
    if (!path)
        return mtp_marker_unheard;
    void *library = dlopen(path, RTLD_NOW);
    void *address = library ? dlsym(library, symbol) : NULL;
    mtp_marker_function *function = NULL;
    if (__atomic_exchange_n(&missed, !address, __ATOMIC_RELAXED) && address) {
        void *confess = dlsym(library, "mtp_markers_were_missed");
        memcpy(&function, &confess, sizeof function);
        if (function)
            function(NULL);
    }
    memcpy(&function, &address, sizeof function);
    return function;
}

static inline void mtp_marker_call(int which, mtp_marker_function *linked, const char *symbol,
                                   const char *name)
{
    static mtp_marker_function *known[3];
    mtp_marker_function *function = __atomic_load_n(&known[which], __ATOMIC_ACQUIRE);
    if (!function) {
        int callers_errno = errno;
        function = linked ? linked : mtp_marker_load(symbol);
        __atomic_store_n(&known[which], function, __ATOMIC_RELEASE);
        errno = callers_errno;
    }
    if (function)
        function(name);
}

#ifdef __cplusplus
}
#endif

#define MTP_REGION_BEGIN(name) mtp_marker_call(0, mtp_linked_region_begin, "mtp_region_begin", name)
#define MTP_REGION_END(name) mtp_marker_call(1, mtp_linked_region_end, "mtp_region_end", name)
/* Ends one frame or token, if this thread has one open, and begins the next. */
#define MTP_MARK(name) mtp_marker_call(2, mtp_linked_mark, "mtp_mark", name)

#endif
#endif
