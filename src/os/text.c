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

/* FNV-1a */
uint64_t mtp_hash(const char *text, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3U;
    return hash;
}
