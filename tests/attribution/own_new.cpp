// With -DALLOCATOR, a library whose new does not call malloc. Otherwise a program, or a library, that uses
// new.
#include <cstddef>
#include <cstdint>
#include <new>

#ifdef ALLOCATOR
alignas(256) static char arena[16 << 20];
static size_t used;

void *operator new(size_t size)
{
    if (size > sizeof arena - used)
        throw std::bad_alloc();
    used += (size + 255) / 256 * 256;
    return arena + used - (size + 255) / 256 * 256;
}

void *operator new(size_t size, std::align_val_t)
{
    return operator new(size);
}

void operator delete(void *) noexcept
{
}
void operator delete(void *, std::align_val_t) noexcept
{
}
#else
static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 4;

extern "C" int use_new()
{
    try {
        kept = operator new(too_much);
        return 1;
    } catch (const std::bad_alloc &) {
    }
    if (operator new(too_much, std::nothrow))
        return 2;
    kept = operator new[](300001); // array
    operator delete[](kept);
    kept = operator new(300002, std::nothrow); // nothrow
    operator delete(kept, 300002);
    kept = operator new(300032, std::align_val_t(256)); // aligned
    if (reinterpret_cast<uintptr_t>(kept) % 256)
        return 3;
    operator delete(kept, std::align_val_t(256));
    return 0;
}

int main()
{
    return use_new();
}
#endif
