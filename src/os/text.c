#include "os/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

void mtp_copy(char *buffer, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    memmove(buffer, text, length);
    buffer[length] = '\0';
}

void mtp_append(char *buffer, size_t size, const char *format, ...)
{
    size_t used = strlen(buffer);
    MTP_FORMAT(buffer + used, size - used, format);
}

char *mtp_trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

bool mtp_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

char *mtp_next_item(char **list, const char *separators)
{
    char *item;
    while ((item = strsep(list, separators))) {
        item = mtp_trim(item);
        if (*item)
            break;
    }
    return item;
}

bool mtp_parse_u64(const char *text, uint64_t *value)
{
    if (!isdigit((unsigned char)text[0]))
        return false;
    bool hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    char *end;
    errno = 0;
    uint64_t parsed = strtoull(text, &end, hex ? 16 : 10);
    if (errno || *end)
        return false;
    *value = parsed;
    return true;
}

size_t mtp_slips_between(const char *known, const char *typed, size_t limit)
{
    size_t row[128], length = strlen(known);
    /* Each letter that one name has more than the other is a slip. */
    if (length >= MTP_COUNT(row) || length >= strlen(typed) + limit || strlen(typed) >= length + limit)
        return limit;
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (mtp_fold(known[i - 1]) != mtp_fold(*typed));
            diagonal = row[i];
            row[i] = MTP_MIN(replaced, MTP_MIN(row[i], row[i - 1]) + 1);
        }
    }
    return MTP_MIN(row[length], limit);
}

/* Against the first item of `pattern`. Returns the rest of that, or NULL. */
static const char *match_one(const char *pattern, char letter)
{
    const char *end = *pattern == '[' ? strchr(pattern, ']') : NULL;
    if (!end)
        return *pattern == '?' || *pattern == letter ? pattern + 1 : NULL;
    for (const char *first = pattern + 1; first < end; first++) {
        const char *last = first + 2 < end && first[1] == '-' ? first + 2 : first;
        if (letter >= *first && letter <= *last)
            return end + 1;
        first = last;
    }
    return NULL;
}

bool mtp_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL, *star_took_until = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_took_until = text;
        } else if ((pattern = match_one(pattern, *text))) {
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++star_took_until;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}
