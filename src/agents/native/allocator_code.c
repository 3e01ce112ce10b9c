#include "agents/native/allocator_code.h"

#include "os/base.h"

#include <link.h>

static struct segment {
    uintptr_t known, start, size;
} segments[2];

static int note_segments(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + header->p_vaddr;
        for (struct segment *segment = segments; segment < segments + MTP_COUNT(segments); segment++)
            if (header->p_type == PT_LOAD && segment->known - start < header->p_memsz)
                *segment = (struct segment){segment->known, start, header->p_memsz};
    }
    return 0;
}

void allocator_code_find(const void *in_allocator, const void *in_libc)
{
    segments[0].known = (uintptr_t)in_allocator;
    segments[1].known = (uintptr_t)in_libc;
    dl_iterate_phdr(note_segments, NULL);
}

bool allocator_code_has(const void *address)
{
    for (size_t i = 0; i < MTP_COUNT(segments); i++)
        if ((uintptr_t)address - segments[i].start < segments[i].size)
            return true;
    return false;
}
