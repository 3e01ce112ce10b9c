/* Symbols are mangled as in the Itanium C++ ABI, section 5.1. Only their scopes and names are read. */
#include "hooks/names.h"

#include "os/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"

enum {
    DEEPEST_TYPE = 256
};

static const char operators[][6] = {
    "cl()", "ix[]", "pl+",  "mi-",  "ml*",  "dv/",  "aS=",   "pL+=",  "mI-=",  "mL*=", "dV/=",
    "ls<<", "rs>>", "eq==", "ne!=", "lt<",  "gt>",  "le<=",  "ge>=",  "ss<=>", "rm%",  "an&",
    "or|",  "eo^",  "rM%=", "aN&=", "oR|=", "eO^=", "lS<<=", "rS>>=", "ps+",   "ng-",  "de*",
    "ad&",  "co~",  "nt!",  "aa&&", "oo||", "pp++", "mm--",  "pt->",
};
/* What GCC and clang append to the name of a copy. The cold part of a function is no entry. */
static const char *const copy_suffixes[] = {".constprop.", ".isra.", ".part.",
                                            ".lto_priv.",  ".llvm.", ".__uniq."};
static const char *const hidden_scopes[] = {"_GLOBAL__N", "__cxx11", "__1", "__ndk1", "__fs"};
/* A symbol does not tell which namespaces are inline. These are the forms that libraries give to theirs. */
static const char *const version_scopes[] = {"v[0-9]",  "v[0-9]*[0-9]", "_V[0-9]",
                                             "__[0-9]", "lts_[0-9]*",   "*abi_v[0-9]*"};

/* Each of these returns what follows the thing that it is named for, or NULL. */

static const char *skip_identifier(const char *at, const char **start)
{
    char *text;
    unsigned long length = strtoul(at, &text, 10);
    if (start)
        *start = text;
    return length && length < MAX_FUNCTION_NAME && strnlen(text, length) == length ? text + length : NULL;
}

static const char *skip_past(const char *at, char end)
{
    at = at ? strchr(at, end) : NULL;
    return at ? at + 1 : NULL;
}

/* One token of a type, or a whole bracket. */
static const char *skip_type_part(const char *at, int depth) // NOLINT(misc-no-recursion)
{
    if (!*at || depth > DEEPEST_TYPE)
        return NULL;
    if (isdigit((unsigned char)*at))
        return skip_identifier(at, NULL);
    char kind = *at++;
    if (kind == 'S' && islower((unsigned char)*at))
        return at + 1;
    if (strchr("STA", kind) || (kind == 'D' && (*at == 'v' || *at == 'F')) || (kind == 'U' && *at == 't'))
        return skip_past(at, '_');
    if (kind == 'D' && *at != 'T' && *at != 't')
        return *at ? at + 1 : NULL;
    if (kind == 'L' && *at != '_') /* a type, then its value */
        return skip_past(skip_type_part(at, depth + 1), 'E');
    bool lambda = kind == 'U' && *at == 'l';
    if (!lambda && !strchr("INXJFZLD", kind))
        return at;
    for (at += kind == 'D' ? 1 : kind == 'L' && at[1] == 'Z' ? 2 : 0; at && *at != 'E';)
        at = skip_type_part(at, depth + 1);
    return lambda ? skip_past(at, '_') : at ? at + 1 : NULL;
}

static bool is_hidden(const char *word, size_t length)
{
    for (size_t i = 0; i < MTP_COUNT(hidden_scopes); i++)
        if (mtp_starts_with(word, hidden_scopes[i]) && (i == 0 || length == strlen(hidden_scopes[i])))
            return true;
    return length == 17 && *word == 'h' && strspn(word + 1, "0123456789abcdef") >= 16; /* Rust's hash */
}

struct reader {
    char *plain;
    const char *word; /* the latest, which names a constructor */
    int length;
};

static void add_component(struct reader *reader, const char *prefix, const char *word, int length)
{
    mtp_append(reader->plain, MAX_FUNCTION_NAME, "%s%s%.*s", *reader->plain ? "::" : "", prefix, length,
               word);
}

static const char *read_component(struct reader *reader, const char *at)
{
    if (*at == 'I')
        return skip_type_part(at, 0);
    if (*at == 'B')
        return skip_identifier(at + 1, NULL);
    if (*at == 'L')
        return at + 1;
    if (mtp_starts_with(at, "St")) {
        add_component(reader, "std", "", 0);
        return at + 2;
    }
    if ((*at == 'C' || *at == 'D') && isdigit((unsigned char)at[1])) {
        add_component(reader, *at == 'D' ? "~" : "", reader->word, reader->length);
        return at + 2;
    }
    for (size_t i = 0; i < MTP_COUNT(operators); i++) {
        if (!strncmp(at, operators[i], 2)) {
            add_component(reader, "operator", operators[i] + 2, 3);
            return at + 2;
        }
    }
    const char *word;
    at = isdigit((unsigned char)*at) ? skip_identifier(at, &word) : NULL;
    if (at && !is_hidden(word, (size_t)(at - word)))
        add_component(reader, "", reader->word = word, reader->length = (int)(at - word));
    return at;
}

static bool read_mangled(const char *at, char *plain)
{
    struct reader reader = {plain, ""};
    if (*at == 'N') {
        for (at += 1 + strspn(at + 1, "rVKRO"); at && *at != 'E';)
            at = read_component(&reader, at);
        return at && *plain;
    }
    if (*at == 'L' || mtp_starts_with(at, "St"))
        at = read_component(&reader, at);
    return read_component(&reader, at) && *plain;
}

const char *mangled_function_of(const char *symbol)
{
    if (!mtp_starts_with(symbol, "_Z"))
        return NULL;
    const char *at = symbol + 2;
    if (at[0] != 'T' || !at[1] || !strchr("hvc", at[1]))
        return at;
    /* A covariant thunk has two adjustments, and a virtual adjustment two numbers. */
    int adjustments = at[1] == 'c' ? 2 : 1;
    for (at += adjustments; at && adjustments > 0; adjustments--)
        at = skip_past(*at == 'v' ? skip_past(at, '_') : at, '_');
    return at;
}

bool plain_name_of(const char *symbol, char plain[MAX_FUNCTION_NAME])
{
    const char *cold = strstr(symbol, ".cold"), *mangled = mangled_function_of(symbol);
    plain[0] = '\0';
    if (cold && !isalpha((unsigned char)cold[strlen(".cold")]))
        return false;
    if (mangled)
        return read_mangled(mangled, plain);
    mtp_append(plain, MAX_FUNCTION_NAME, "%.*s", (int)strcspn(symbol, "@"), symbol);
    for (size_t i = 0; i < MTP_COUNT(copy_suffixes); i++) {
        char *suffix = strstr(plain, copy_suffixes[i]);
        if (suffix)
            *suffix = '\0';
    }
    return true;
}

static void strip_brackets(const char *at, char *plain)
{
    for (int depth = 0; *at; at++) {
        bool after_operator = strlen(plain) >= 8 && !strcmp(plain + strlen(plain) - 8, "operator");
        int sign = mtp_starts_with(at, "()") ? 2 : (int)strspn(at, OPERATOR_SIGNS);
        if (mtp_starts_with(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS) - 1;
        } else if (depth == 0 && after_operator && sign) {
            mtp_append(plain, MAX_FUNCTION_NAME, "%.*s", sign, at);
            return;
        } else if (depth == 0 && *at == '(') {
            return;
        } else if (strchr("<[", *at)) {
            depth++;
        } else if (strchr(">]", *at)) {
            depth--;
        } else if (depth == 0 && strchr(" *&", *at)) {
            if (!after_operator && at[1] && at[1] != '(')
                plain[0] = '\0'; /* that was the return type */
        } else if (depth == 0) {
            mtp_append(plain, MAX_FUNCTION_NAME, "%c", *at);
        }
    }
}

void name_parse(const char *typed, struct function_name *name)
{
    char scopes[MAX_FUNCTION_NAME] = "";
    *name = (struct function_name){.typed = typed};
    strip_brackets(typed, scopes);
    name->rooted = mtp_starts_with(scopes, "::");
    struct reader reader = {name->plain};
    for (char *rest = scopes, *word; (word = mtp_next_item(&rest, ":"));) {
        if (is_hidden(word, strlen(word)))
            continue;
        add_component(&reader, word, "", 0);
        if (!mtp_starts_with(word, "operator"))
            mtp_copy(name->clue, sizeof name->clue, word + (*word == '~'));
    }
}

static bool is_version(const char *scope)
{
    for (size_t i = 0; i < MTP_COUNT(version_scopes); i++)
        if (mtp_matches(version_scopes[i], scope))
            return true;
    return false;
}

/* Cuts the last component off, and returns it. The rest is NULL after the first. */
static const char *take_last(char **plain)
{
    char *whole = *plain, *colon = strrchr(whole, ':');
    if (colon && colon > whole)
        colon[-1] = '\0';
    else
        *plain = NULL;
    return *plain ? colon + 1 : whole;
}

static bool plain_name_matches(const struct function_name *name, char *found)
{
    char copy[MAX_FUNCTION_NAME], *wanted = memcpy(copy, name->plain, sizeof copy);
    if (strcmp(take_last(&wanted), take_last(&found)) != 0)
        return false;
    bool is_qualified = wanted != NULL;
    while (wanted && found) {
        const char *scope = take_last(&wanted), *other = take_last(&found);
        while (strcmp(scope, other) != 0) {
            if (!found || !is_version(other))
                return false;
            other = take_last(&found);
        }
    }
    return !wanted && (!found || (is_qualified && !name->rooted));
}

bool name_matches(const struct function_name *name, const char *symbol)
{
    char plain[MAX_FUNCTION_NAME];
    const char *mangled = mangled_function_of(symbol);
    if (!strcmp(symbol, name->typed) ||
        (mangled && mtp_starts_with(name->typed, "_Z") && !strcmp(mangled, name->typed + 2)))
        return true;
    /* Go's names have brackets of their own, and are taken only as they are. */
    return strstr(symbol, name->clue) && name->plain[0] && plain_name_of(symbol, plain) &&
           plain_name_matches(name, plain);
}
