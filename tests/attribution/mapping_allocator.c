/* An allocator that gets its memory as bionic's Scudo does: through the public mmap, from one huge
 * reservation for small blocks, and with a reservation and a mapping for each large one. It never reuses a
 * block. */
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HEADER = 16,
    LARGE = 64 << 10
};

static char *reserve(size_t size)
{
    return mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static char *commit(char *room, size_t size)
{
    char *block = mmap(room, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return block == MAP_FAILED ? NULL : block;
}

void *malloc(size_t size)
{
    static char *arena;
    static atomic_size_t used;
    if (!arena)
        arena = commit(reserve(1 << 30), 64 << 20);
    size_t whole = (size + 2 * HEADER - 1) / HEADER * HEADER;
    char *block = size < LARGE ? arena + atomic_fetch_add(&used, whole) : commit(reserve(whole), whole);
    memcpy(block, &size, sizeof size);
    return block + HEADER;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *block, size_t size)
{
    size_t earlier = block ? *(size_t *)((char *)block - HEADER) : 0;
    void *moved = malloc(size);
    return block ? memcpy(moved, block, earlier < size ? earlier : size) : moved;
}

void free(void *block)
{
    (void)block;
}
