/* Bounded strings and strict number parsing. */
#ifndef MTP_OS_TEXT_H
#define MTP_OS_TEXT_H

#include "os/base.h"

#include <stdarg.h>
#include <stdio.h>

/* In a function whose last named parameter is `format`: prints its arguments into `buffer`. */
#define MTP_FORMAT(buffer, size, format)                                                                     \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        vsnprintf(buffer, size, format, arguments);                                                          \
        va_end(arguments);                                                                                   \
    } while (0)

/* Both cut what does not fit, and always terminate. */
void mtp_copy(char *buffer, size_t size, const char *text);
MTP_PRINTF(3) void mtp_append(char *buffer, size_t size, const char *format, ...);

/* Cuts white space from the end in place, and returns the first character that is none. */
char *mtp_trim(char *text);
bool mtp_starts_with(const char *text, const char *prefix);
/* A shell pattern of ASCII, with *, ? and [0-9a]. fnmatch would add 15 kB of Unicode tables to the static
 * program. */
bool mtp_matches(const char *pattern, const char *text);
/* The next trimmed, non-empty item of a list, which is cut up in place; NULL at its end. */
char *mtp_next_item(char **list, const char *separators);
/* The whole of `text` as a decimal or 0x number. No sign, no overflow, no octal. */
bool mtp_parse_u64(const char *text, uint64_t *value);

/* Lower case, with _ for -. */
static inline int mtp_fold(char letter)
{
    return letter == '-' ? '_' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Levenshtein's distance between the folded names, or `limit` if that is less or `known` has over 127 bytes.
 */
size_t mtp_slips_between(const char *known, const char *typed, size_t limit);

#endif
