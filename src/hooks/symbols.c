#include "hooks/symbols.h"

#include <elf.h>
#include <string.h>

enum {
    INDIRECT_FUNCTION = 10, /* STT_GNU_IFUNC */
    INDIRECT_X86_64 = 37,   /* R_X86_64_IRELATIVE */
    INDIRECT_ARM64 = 1032,  /* R_AARCH64_IRELATIVE */
    MOST_SEGMENTS = 64,
};

static bool holds(struct file_view file, uint64_t offset, uint64_t size)
{
    return offset <= file.size && size <= file.size - offset;
}

static bool read_item(struct file_view file, uint64_t table, uint64_t index, void *item, size_t size)
{
    if (!holds(file, table, (index + 1) * size))
        return false;
    memcpy(item, file.bytes + table + index * size, size);
    return true;
}

static bool read_header(struct file_view file, Elf64_Ehdr *header, int word_size)
{
    return read_item(file, 0, 0, header, sizeof *header) && !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
           header->e_ident[EI_CLASS] == word_size;
}

static bool read_segment(struct file_view file, const Elf64_Ehdr *header, size_t index, Elf64_Phdr *segment)
{
    return index < MTP_MIN(header->e_phnum, MOST_SEGMENTS) &&
           read_item(file, header->e_phoff, index, segment, sizeof *segment);
}

bool elf_is_32_bit(struct file_view file)
{
    Elf64_Ehdr header;
    return read_header(file, &header, ELFCLASS32);
}

static bool has_soname(struct file_view file, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entry;
    for (size_t i = 0; read_item(file, dynamic->p_offset, i, &entry, sizeof entry) && entry.d_tag; i++)
        if (entry.d_tag == DT_SONAME)
            return true;
    return false;
}

bool elf_is_static(struct file_view file)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (!read_header(file, &header, ELFCLASS64))
        return false;
    for (size_t i = 0; read_segment(file, &header, i, &segment); i++)
        if (segment.p_type == PT_INTERP || (segment.p_type == PT_DYNAMIC && has_soname(file, &segment)))
            return false;
    return true;
}

static bool find_code(struct file_view file, const Elf64_Ehdr *header, uint64_t address, uint64_t *offset)
{
    Elf64_Phdr segment;
    for (size_t i = 0; read_segment(file, header, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            address - segment.p_vaddr < segment.p_filesz) {
            *offset = address - segment.p_vaddr + segment.p_offset;
            return true;
        }
    }
    return false;
}

static bool read_section(struct file_view file, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
    return index < header->e_shnum && read_item(file, header->e_shoff, index, section, sizeof *section);
}

static bool read_entry(struct file_view file, const Elf64_Shdr *section, size_t index, void *entry,
                       size_t size)
{
    return index < section->sh_size / size && read_item(file, section->sh_offset, index, entry, size);
}

/* "" if it has none. */
static const char *name_of(struct file_view file, const Elf64_Ehdr *header, const Elf64_Shdr *table,
                           const Elf64_Sym *entry)
{
    Elf64_Shdr names;
    bool sound = read_section(file, header, table->sh_link, &names) && entry->st_name < names.sh_size &&
                 holds(file, names.sh_offset, names.sh_size) &&
                 !file.bytes[names.sh_offset + names.sh_size - 1];
    return sound ? (const char *)file.bytes + names.sh_offset + entry->st_name : "";
}

void elf_each_function(struct file_view file, void (*visit)(const struct symbol *symbol, void *user),
                       void *user)
{
    Elf64_Ehdr header;
    Elf64_Shdr table;
    Elf64_Sym entry;
    if (!read_header(file, &header, ELFCLASS64))
        return;
    for (size_t i = 0; read_section(file, &header, i, &table); i++) {
        bool has_symbols = table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM;
        for (size_t j = 0; has_symbols && read_entry(file, &table, j, &entry, sizeof entry); j++) {
            unsigned type = ELF64_ST_TYPE(entry.st_info);
            struct symbol symbol = {.value = entry.st_value, .indirect = type == INDIRECT_FUNCTION};
            if ((type == STT_FUNC || symbol.indirect) && entry.st_shndx != SHN_UNDEF &&
                find_code(file, &header, entry.st_value, &symbol.offset) &&
                *(symbol.name = name_of(file, &header, &table, &entry)))
                visit(&symbol, user);
        }
    }
}

static bool refers_to(struct file_view file, const Elf64_Ehdr *header, const Elf64_Shdr *section,
                      const Elf64_Rela *relocation, const char *name)
{
    Elf64_Shdr table;
    Elf64_Sym entry;
    return read_section(file, header, section->sh_link, &table) &&
           read_entry(file, &table, ELF64_R_SYM(relocation->r_info), &entry, sizeof entry) &&
           !strcmp(name_of(file, header, &table, &entry), name);
}

void elf_each_slot(struct file_view file, const struct symbol *ifunc, bool defined_here,
                   void (*visit)(uint64_t distance, void *user), void *user)
{
    Elf64_Ehdr header;
    Elf64_Phdr first = {0};
    Elf64_Shdr section;
    Elf64_Rela entry;
    if (!read_header(file, &header, ELFCLASS64))
        return;
    for (size_t i = 0; first.p_type != PT_LOAD && read_segment(file, &header, i, &first);)
        i++;
    for (size_t i = 0; read_section(file, &header, i, &section); i++) {
        for (size_t j = 0; section.sh_type == SHT_RELA && read_entry(file, &section, j, &entry, sizeof entry);
             j++) {
            uint64_t type = ELF64_R_TYPE(entry.r_info);
            /* The definer's own named slots are left out: while unbound, they point into its PLT. */
            if (defined_here ? (type == INDIRECT_X86_64 || type == INDIRECT_ARM64) &&
                                   (uint64_t)entry.r_addend == ifunc->value
                             : refers_to(file, &header, &section, &entry, ifunc->name))
                visit(entry.r_offset - (first.p_vaddr - first.p_offset), user);
        }
    }
}
