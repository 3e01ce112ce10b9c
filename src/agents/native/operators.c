/* C++'s new and delete. The standard library's call malloc and free, but those of jemalloc, mimalloc and
 * tcmalloc do not. */
#include "agents/native/followed.h"
#include "agents/native/next.h"
#include "agents/native/recorder.h"
#include "link/client.h"

#include <stdlib.h>

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGNMENT "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

enum {
    ALIGNED = 1,
    THROWS = 2,
};

/* Names are mangled as the Itanium C++ ABI says. No form has over three arguments, and each is a word. */
#define NEW_FORMS(X, kind, stem)                                                                             \
    X(kind##_plain, stem SIZE, THROWS)                                                                       \
    X(kind##_nothrow, stem SIZE NOTHROW, 0)                                                                  \
    X(kind##_aligned, stem SIZE ALIGNMENT, ALIGNED | THROWS)                                                 \
    X(kind##_aligned_nothrow, stem SIZE ALIGNMENT NOTHROW, ALIGNED)
#define DELETE_FORMS(X, kind, stem)                                                                          \
    X(kind##_plain, stem, 0)                                                                                 \
    X(kind##_sized, stem SIZE, 0)                                                                            \
    X(kind##_nothrow, stem NOTHROW, 0)                                                                       \
    X(kind##_aligned, stem ALIGNMENT, 0)                                                                     \
    X(kind##_sized_aligned, stem SIZE ALIGNMENT, 0)                                                          \
    X(kind##_aligned_nothrow, stem ALIGNMENT NOTHROW, 0)
#define EACH_NEW(X) NEW_FORMS(X, new, "_Znw") NEW_FORMS(X, new_array, "_Zna")
#define EACH_DELETE(X) DELETE_FORMS(X, delete, "_ZdlPv") DELETE_FORMS(X, delete_array, "_ZdaPv")

typedef void *new_function(size_t, size_t, size_t);
typedef void delete_function(void *, size_t, size_t);

/* All are NULL in a C program, even once it loads a library of C++. */
#define NEW_FIELD(form, symbol, traits) new_function *form;
#define DELETE_FIELD(form, symbol, traits) delete_function *form;
static struct {
    EACH_NEW(NEW_FIELD)
    EACH_DELETE(DELETE_FIELD)
} next;

/* Another library's constructor may come first, but then there is one thread. */
__attribute__((constructor)) static void look_up_once(void)
{
    static bool begun;
    if (__builtin_expect(begun, true))
        return;
    begun = true;
    if (!next_global("_Znw" SIZE))
        return;
#define LOOK_UP(form, symbol, traits) *(void **)&next.form = next_global(symbol);
    EACH_NEW(LOOK_UP)
    EACH_DELETE(LOOK_UP)
}

/* As the standard library's. Only that one can call the program's handler and throw, so a failure goes to it.
 */
static void *new_from_malloc(const char *symbol, int traits, const size_t arguments[3], const void *caller)
{
    size_t size = arguments[0] ? arguments[0] : 1;
    void *block = NULL;
    if (!(traits & ALIGNED))
        block = malloc(size);
    else if (posix_memalign(&block, MTP_MAX(arguments[1], sizeof(void *)), size))
        block = NULL;
    if (block)
        return block;
    new_function *standard;
    *(void **)&standard = next_for_caller(symbol, caller);
    if (!standard && traits & THROWS)
        abort();
    return standard ? standard(arguments[0], arguments[1], arguments[2]) : NULL;
}

/* Every block that the recorder sees moves the countdown, so one that came from malloc is not taken twice. */
static inline void *new_and_record(new_function *form, const size_t arguments[3], const void *caller)
{
    bool started = atomic_load_explicit(&recorder_large_bytes, memory_order_acquire);
    intptr_t before = started ? countdown_get() : NEW_THREAD;
    void *block = form(arguments[0], arguments[1], arguments[2]);
    started = started || atomic_load_explicit(&recorder_large_bytes, memory_order_acquire);
    if ((!started || countdown_get() == before) && !recorder_passes_over(arguments[0]))
        record_block(block, arguments[0], caller);
    return block;
}

#define NEW_HOOK(form, symbol, traits)                                                                       \
    HOOK void *form(size_t size, size_t second, size_t third) __asm__(symbol);                               \
    void *form(size_t size, size_t second, size_t third)                                                     \
    {                                                                                                        \
        look_up_once();                                                                                      \
        const size_t arguments[] = {size, second, third};                                                    \
        return next.form ? new_and_record(next.form, arguments, CALLER)                                      \
                         : new_from_malloc(symbol, traits, arguments, CALLER);                               \
    }
EACH_NEW(NEW_HOOK)

static inline void record_and_delete(delete_function *form, void *block, size_t second, size_t third)
{
    if (!form) {
        free(block);
        return;
    }
    if (block && followed_may_have(block) && followed_remove(block))
        MTP_LINK_SEND(MTP_RECORD_FREE, (uintptr_t)block);
    form(block, second, third);
}

#define DELETE_HOOK(form, symbol, traits)                                                                    \
    HOOK void form(void *block, size_t second, size_t third) __asm__(symbol);                                \
    void form(void *block, size_t second, size_t third)                                                      \
    {                                                                                                        \
        look_up_once();                                                                                      \
        record_and_delete(next.form, block, second, third);                                                  \
    }
EACH_DELETE(DELETE_HOOK)
