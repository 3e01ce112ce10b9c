#include "output/terminal.h"

#include "os/text.h"

#include <string.h>

size_t utf8_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool overlong = code < (length == 4 ? 0x10000U : length == 3 ? 0x800U : 0x80U);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return overlong || surrogate || code > 0x10ffff ? 0 : length;
}

bool is_control(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

size_t make_printable(char *buffer, size_t size, const char *text)
{
    size_t used = 0;
    size_t characters = 0;
    while (*text && used + sizeof "\\x00" <= size) {
        size_t length = utf8_length(text);
        if (length == 0 || is_control(text)) {
            used += (size_t)snprintf(buffer + used, size - used, "\\x%02x", (unsigned char)*text++);
            characters += 4;
        } else {
            memcpy(buffer + used, text, length);
            used += length;
            text += length;
            characters++;
        }
    }
    buffer[used] = '\0';
    return characters;
}

static bool looks_spelled(const char *text)
{
    return mtp_starts_with(text, "\\x5c") || (mtp_starts_with(text, "\\x") && strspn(text + 2, "89abcdef") &&
                                              strspn(text + 3, "0123456789abcdef"));
}

const char *spell_name(char buffer[SPELLED_NAME_SIZE], const char *name)
{
    char *to = buffer;
    while (*name) {
        size_t length = looks_spelled(name) ? 0 : utf8_length(name);
        if (length)
            to = (char *)memcpy(to, name, length) + length;
        else
            to += snprintf(to, sizeof "\\xNN", "\\x%02x", (unsigned char)*name);
        name += MTP_MAX(length, 1);
    }
    *to = '\0';
    return buffer;
}

void print_safely(FILE *out, const char *format, ...)
{
    char text[2048];
    char printable[4096];
    MTP_FORMAT(text, sizeof text, format);
    bool ends_line = *format && format[strlen(format) - 1] == '\n';
    if (ends_line)
        text[strlen(text) - 1] = '\0';
    make_printable(printable, sizeof printable, text);
    fprintf(out, "%s%s", printable, ends_line ? "\n" : "");
}

int complain(int status, const char *format, ...)
{
    char text[2000];
    MTP_FORMAT(text, sizeof text, format);
    print_safely(stderr, "memtraffic: %s\n", text);
    return status;
}

int complain_of(const struct mtp_error *err)
{
    complain(0, "%s", err->reason);
    if (err->fix[0])
        print_safely(stderr, "  fix: %s\n", err->fix);
    return err->code == MTP_E_INVALID ? EXIT_USAGE : EXIT_OUR_FAULT;
}
