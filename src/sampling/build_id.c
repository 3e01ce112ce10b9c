#include "sampling/build_id.h"

#include <elf.h>
#include <string.h>

enum {
    GNU_BUILD_ID_NOTE = 3
};

struct bytes {
    const unsigned char *start;
    size_t size;
};

/* A little-endian number, or 0 if it lies outside. */
static uint64_t number_at(struct bytes file, uint64_t offset, size_t width)
{
    uint64_t value = 0;
    if (offset <= file.size && width <= file.size - offset)
        memcpy(&value, file.start + offset, width);
    return value;
}

#define ELF_FIELD(file, at, wide, type, field)                                                               \
    ((wide) ? number_at(file, (at) + offsetof(Elf64_##type, field), sizeof((Elf64_##type){0}.field))         \
            : number_at(file, (at) + offsetof(Elf32_##type, field), sizeof((Elf32_##type){0}.field)))

static struct build_id search_notes(struct bytes file, uint64_t at, uint64_t size)
{
    uint64_t end = at < file.size ? at + MTP_MIN(size, file.size - at) : 0;
    while (at < end) {
        uint64_t name_size = number_at(file, at, 4);
        uint64_t id_size = number_at(file, at + 4, 4);
        uint64_t id_at = at + 12 + (name_size + 3) / 4 * 4;
        if (id_at + id_size <= end && name_size == 4 && number_at(file, at + 8, 4) == GNU_BUILD_ID_NOTE &&
            !memcmp(file.start + at + 12, "GNU", 4))
            return (struct build_id){file.start + id_at, (size_t)id_size};
        at = id_at + (id_size + 3) / 4 * 4;
    }
    return (struct build_id){0};
}

struct build_id find_build_id(const void *start, size_t size)
{
    struct bytes file = {start, size};
    struct build_id id = {0};
    if (size < EI_NIDENT || memcmp(start, ELFMAG, SELFMAG) != 0)
        return id;
    bool wide = file.start[EI_CLASS] == ELFCLASS64;
    uint64_t at = ELF_FIELD(file, 0, wide, Ehdr, e_phoff);
    for (uint64_t left = ELF_FIELD(file, 0, wide, Ehdr, e_phnum); left && at < size && !id.size; left--) {
        if (ELF_FIELD(file, at, wide, Phdr, p_type) == PT_NOTE)
            id = search_notes(file, ELF_FIELD(file, at, wide, Phdr, p_offset),
                              ELF_FIELD(file, at, wide, Phdr, p_filesz));
        at += wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    }
    return id;
}
