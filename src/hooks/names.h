/* Function names as people type them, and as symbols spell them. */
#ifndef MTP_HOOKS_NAMES_H
#define MTP_HOOKS_NAMES_H

#include "os/base.h"

#define MAX_FUNCTION_NAME 1024
#define OPERATOR_SIGNS "[]+-*/%=<>!&|^~"

/* A plain name is `space::Class::method`, with no template arguments, parameters or scopes that nobody types.
 */
struct function_name {
    const char *typed;
    char plain[MAX_FUNCTION_NAME];
    char clue[64]; /* part of every symbol that matches */
    bool rooted;   /* it began with :: */
};

/* `typed` must outlive the name. */
void name_parse(const char *typed, struct function_name *name);
/* A qualified name may leave out its outer scopes, and those that are versions. Copies that the compiler
 * specialised match too. */
bool name_matches(const struct function_name *name, const char *symbol);
/* False if the symbol is no function's entry, or one that people do not name, such as a thunk. */
bool plain_name_of(const char *symbol, char plain[MAX_FUNCTION_NAME]);

/* A C++ symbol without its "_Z", or NULL for another. A thunk gives the method that it stands for, since the
 * compiler may have copied the method into it. */
const char *mangled_function_of(const char *symbol);

#endif
