/* The functions that a 64-bit ELF file names. */
#ifndef MTP_HOOKS_SYMBOLS_H
#define MTP_HOOKS_SYMBOLS_H

#include "hooks/file_view.h"

struct symbol {
    const char *name;
    uint64_t offset; /* of its code, from the start of the ELF file */
    uint64_t value;  /* its address as linked */
    bool indirect;   /* an ifunc: this code returns the function's address */
};

bool elf_is_32_bit(struct file_view file);
/* A program that no dynamic loader starts, and that is none itself. */
bool elf_is_static(struct file_view file);
/* Visits both symbol tables, so a function may come twice. */
void elf_each_function(struct file_view file, void (*visit)(const struct symbol *symbol, void *user),
                       void *user);

/* Visits each slot that a loader fills with the address that `ifunc` chooses, by its distance from the ELF
 * header. */
void elf_each_slot(struct file_view file, const struct symbol *ifunc, bool defined_here,
                   void (*visit)(uint64_t distance, void *user), void *user);

#endif
