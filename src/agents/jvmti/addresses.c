#include "agents/jvmti/addresses.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    HANDLE_KIND_BITS = 3,
    LARGEST_HEADER = 24,
};

static struct address_ways ways;
static uint64_t array_header;

static const void *slot_of(jobject handle)
{
    return (const void *)((uintptr_t)handle & ~(uintptr_t)HANDLE_KIND_BITS);
}

uint64_t address_in_handle(jobject handle)
{
    const volatile void *slot = slot_of(handle);
    return vm.is_art ? *(const volatile uint32_t *)slot : *(const volatile uintptr_t *)slot;
}

/* A handle may be an index and no pointer at all. The kernel answers that with an error, not a signal. */
static bool is_readable(const void *address, size_t size)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    bool readable = write(ends[1], address, size) == (ssize_t)size;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

static bool leads_to(jobject handle, const void *elements)
{
    size_t width = vm.is_art ? sizeof(uint32_t) : sizeof(uintptr_t);
    return handle && (uintptr_t)slot_of(handle) % width == 0 && is_readable(slot_of(handle), width) &&
           (uintptr_t)elements - address_in_handle(handle) <= LARGEST_HEADER;
}

/* The array cannot move while it is held. Holding it twice shows up copies, which -Xcheck:jni hands out. */
static void try_on(JNIEnv *jni, jarray array, jweak weak)
{
    void *first = JNI(GetPrimitiveArrayCritical, array, NULL);
    void *second = first ? JNI(GetPrimitiveArrayCritical, array, NULL) : NULL;
    ways.arrays = first && first == second;
    ways.local_handles = ways.arrays && leads_to(array, first);
    ways.weak_handles = ways.local_handles && !vm.is_art && leads_to(weak, first);
    if (second)
        JNI(ReleasePrimitiveArrayCritical, array, second, JNI_ABORT);
    if (first)
        JNI(ReleasePrimitiveArrayCritical, array, first, JNI_ABORT);
}

struct address_ways addresses_try(JNIEnv *jni)
{
    jarray empty = vm_new_bytes(jni, 0);
    if (!empty)
        return ways;
    jlong size = 0;
    JVMTI(GetObjectSize, empty, &size);
    array_header = (uint64_t)size;
    jweak weak = JNI(NewWeakGlobalRef, empty);
    if (weak) {
        try_on(jni, empty, weak);
        JNI(DeleteWeakGlobalRef, weak);
    }
    (*jni)->ExceptionClear(jni);
    JNI(DeleteLocalRef, empty);
    return ways;
}

uint64_t address_of(JNIEnv *jni, jobject object, bool is_primitive_array)
{
    if (ways.local_handles)
        return address_in_handle(object);
    jboolean is_copy = JNI_FALSE;
    void *elements =
        ways.arrays && is_primitive_array ? JNI(GetPrimitiveArrayCritical, object, &is_copy) : NULL;
    if (!elements)
        return 0;
    JNI(ReleasePrimitiveArrayCritical, object, elements, JNI_ABORT);
    return is_copy ? 0 : (uintptr_t)elements - array_header;
}
