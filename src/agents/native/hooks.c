/* The functions that LD_PRELOAD puts ahead of the allocator's.
 *
 * A release is stamped before it happens and an allocation after, so that when another thread gets the same
 * address, the records are in the right order. */
#undef _FILE_OFFSET_BITS /* it would rename mmap */

#include "agents/native/allocator_code.h"
#include "agents/native/followed.h"
#include "agents/native/next.h"
#include "agents/native/recorder.h"
#include "link/client.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Kept out of a hook, which then needs no frame and jumps straight to the allocator. */
#define SLOW_PATH __attribute__((noinline, cold))

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*valloc)(size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void (*free)(void *);
    void *(*mmap)(void *, size_t, int, int, int, off_t);
    void *(*mmap64)(void *, size_t, int, int, int, int64_t);
    void *(*mremap)(void *, size_t, size_t, int, ...);
    int (*munmap)(void *, size_t);
} next;

#define LOOK_UP(name) (*(void **)&next.name = dlsym(RTLD_NEXT, #name))

/* The first call comes before there is a second thread, since starting one allocates or maps. */
static void look_up_once(void)
{
    static bool begun;
    if (__builtin_expect(begun, true))
        return;
    begun = true;
    int saved_errno = errno;
    LOOK_UP(mmap);
    LOOK_UP(munmap);
    LOOK_UP(mremap);
    LOOK_UP(free);
    LOOK_UP(realloc);
    LOOK_UP(malloc);
    LOOK_UP(calloc);
    LOOK_UP(memalign);
    LOOK_UP(aligned_alloc);
    LOOK_UP(posix_memalign);
    LOOK_UP(valloc);
    /* musl has only the one, whose offset is 64 bits wide. */
    if (!LOOK_UP(mmap64))
        *(void **)&next.mmap64 = *(void **)&next.mmap;
    allocator_code_find(*(void **)&next.malloc, *(void **)&next.mmap);
    errno = saved_errno;
}

/* Some versions of dlsym allocate, before there is an allocator to pass that on to. */
static _Alignas(16) char early[4096];

static void *allocate_early(size_t size)
{
    static size_t used;
    if (size >= sizeof early - used)
        return NULL;
    void *block = early + used;
    used += size / 16 * 16 + 16;
    return block;
}

static bool is_early(const void *block)
{
    return (uintptr_t)block - (uintptr_t)early < sizeof early;
}

static void *recorded(void *block, size_t size, const void *caller)
{
    record_block(block, size, caller);
    return block;
}

SLOW_PATH static void *malloc_and_record(size_t size, const void *caller)
{
    look_up_once();
    return next.malloc ? recorded(next.malloc(size), size, caller) : allocate_early(size);
}

HOOK void *malloc(size_t size)
{
    return next.malloc && recorder_passes_over(size) ? next.malloc(size) : malloc_and_record(size, CALLER);
}

SLOW_PATH static void *calloc_and_record(size_t count, size_t size, const void *caller)
{
    look_up_once();
    return next.calloc ? recorded(next.calloc(count, size), count * size, caller)
                       : allocate_early(count * size);
}

HOOK void *calloc(size_t count, size_t size)
{
    return next.calloc && recorder_passes_over(count * size) ? next.calloc(count, size)
                                                             : calloc_and_record(count, size, CALLER);
}

HOOK void *memalign(size_t alignment, size_t size)
{
    look_up_once();
    return recorded(next.memalign(alignment, size), size, CALLER);
}

HOOK void *aligned_alloc(size_t alignment, size_t size)
{
    look_up_once();
    return recorded((next.aligned_alloc ? next.aligned_alloc : next.memalign)(alignment, size), size, CALLER);
}

HOOK void *valloc(size_t size)
{
    look_up_once();
    return recorded(next.valloc ? next.valloc(size) : next.memalign((size_t)sysconf(_SC_PAGESIZE), size),
                    size, CALLER);
}

HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
    look_up_once();
    int rc = next.posix_memalign(block, alignment, size);
    if (rc == 0)
        record_block(*block, size, CALLER);
    return rc;
}

SLOW_PATH static void record_and_free(void *block)
{
    if (!block || is_early(block))
        return;
    look_up_once();
    if (followed_remove(block))
        MTP_LINK_SEND(MTP_RECORD_FREE, (uintptr_t)block);
    next.free(block);
}

HOOK void free(void *block)
{
    if (next.free && !is_early(block) && !followed_may_have(block))
        next.free(block);
    else
        record_and_free(block);
}

static void send_release(enum mtp_record_kind kind, uint64_t time_ns, uintptr_t address, size_t size)
{
    mtp_link_send(
        &(struct mtp_record){kind, time_ns, (uint64_t[]){address, size}, kind == MTP_RECORD_FREE ? 1 : 2},
        MTP_LINK_DROP_IF_FULL);
}

static void *move_early(const char *block, size_t size)
{
    void *moved = malloc(size);
    if (moved && block)
        memmove(moved, block, MTP_MIN(size, (size_t)(early + sizeof early - block)));
    return moved;
}

HOOK void *realloc(void *block, size_t size)
{
    look_up_once();
    if (is_early(block) || !next.realloc)
        return move_early(block, size);
    uint64_t released_ns = followed_remove(block) ? mtp_link_now_ns() : 0;
    void *moved = next.realloc(block, size);
    if (released_ns && !moved && size)
        followed_add(block);
    else if (released_ns)
        send_release(MTP_RECORD_FREE, released_ns, (uintptr_t)block, 0);
    return recorded(moved, size, CALLER);
}

/* Room that is only reserved is no allocation, but data may be put there later. */
static void *mapped(void *address, size_t size, bool is_usable, const void *caller)
{
    if (address != MAP_FAILED && !allocator_code_has(caller))
        record_mapping(address, size, is_usable ? size : 0, caller);
    return address;
}

HOOK void *mmap(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    look_up_once();
    return mapped(next.mmap(address, size, access, flags, fd, offset), size, access != PROT_NONE, CALLER);
}

#undef mmap64
HOOK void *mmap64(void *address, size_t size, int access, int flags, int fd, int64_t offset)
{
    look_up_once();
    return mapped(next.mmap64(address, size, access, flags, fd, offset), size, access != PROT_NONE, CALLER);
}

HOOK int munmap(void *address, size_t size)
{
    look_up_once();
    uint64_t released_ns = mtp_link_now_ns();
    int rc = next.munmap(address, size);
    if (rc == 0)
        send_release(MTP_RECORD_MUNMAP, released_ns, (uintptr_t)address, size);
    return rc;
}

HOOK void *mremap(void *address, size_t old_size, size_t size, int flags, ...)
{
    look_up_once();
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    uint64_t released_ns = mtp_link_now_ns();
    void *moved = next.mremap(address, old_size, size, flags, target);
    if (moved != MAP_FAILED)
        send_release(MTP_RECORD_MUNMAP, released_ns, (uintptr_t)address, old_size);
    return mapped(moved, size, true, CALLER);
}
