#include "output/json.h"

#include "output/terminal.h"

#include <math.h>

/* Returns the number of bytes that it took. */
static size_t put_unusual(FILE *out, const char *text)
{
    size_t length = utf8_length(text);
    if (length == 0)
        fputs("\\ufffd", out);
    else if (is_control(text))
        fprintf(out, "\\u%04x", (unsigned char)text[length - 1]);
    else if (length == 1)
        fprintf(out, "\\%c", *text);
    else
        fwrite(text, 1, length, out);
    return MTP_MAX(length, 1);
}

static void put_quoted(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    while (*text) {
        if (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
            putc_unlocked(*text++, out);
        else
            text += put_unusual(out, text);
    }
    putc_unlocked('"', out);
}

static void break_line(struct json *json)
{
    if (json->indent)
        fprintf(json->out, "\n%*s", (int)(2 * json->depth), "");
}

static void start_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    if (json->depth > 0)
        break_line(json);
    if (key) {
        put_quoted(json->out, key);
        putc_unlocked(':', json->out);
        if (json->indent)
            putc_unlocked(' ', json->out);
    }
    json->needs_comma = true;
}

static void open_scope(struct json *json, const char *key, char bracket)
{
    start_value(json, key);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->needs_comma = false;
}

static void close_scope(struct json *json, char bracket)
{
    json->depth--;
    if (json->needs_comma)
        break_line(json);
    putc_unlocked(bracket, json->out);
    json->needs_comma = json->depth > 0;
    if (json->depth == 0)
        putc_unlocked('\n', json->out);
}

void json_object(struct json *json, const char *key)
{
    open_scope(json, key, '{');
}

void json_end_object(struct json *json)
{
    close_scope(json, '}');
}

void json_array(struct json *json, const char *key)
{
    open_scope(json, key, '[');
}

void json_end_array(struct json *json)
{
    close_scope(json, ']');
}

static void put_word(struct json *json, const char *key, const char *word)
{
    start_value(json, key);
    while (*word)
        putc_unlocked(*word++, json->out);
}

void json_null(struct json *json, const char *key)
{
    put_word(json, key, "null");
}

void json_bool(struct json *json, const char *key, bool value)
{
    put_word(json, key, value ? "true" : "false");
}

void json_string(struct json *json, const char *key, const char *text)
{
    if (!text) {
        json_null(json, key);
        return;
    }
    start_value(json, key);
    put_quoted(json->out, text);
}

/* Not printf: a recording is mostly these, and its cost is part of what it measures. */
static void put_integer(struct json *json, const char *key, uint64_t magnitude, bool negative)
{
    char digits[24];
    char *at = digits + sizeof digits;
    *--at = '\0';
    do
        *--at = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (negative)
        *--at = '-';
    put_word(json, key, at);
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
    put_integer(json, key, value, false);
}

void json_int(struct json *json, const char *key, int64_t value)
{
    put_integer(json, key, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0);
}

void json_double(struct json *json, const char *key, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    put_word(json, key, isfinite(value) ? text : "null");
}

void json_maybe(struct json *json, const char *key, uint64_t value, bool known)
{
    if (known)
        json_uint(json, key, value);
    else
        json_null(json, key);
}

void json_cpus(struct json *json, const char *key, const struct mtp_cpuset *cpus)
{
    bool indent = json->indent;
    json_array(json, key);
    json->indent = false;
    MTP_EACH_CPU (cpu, cpus)
        json_int(json, NULL, cpu);
    json_end_array(json);
    json->indent = indent;
}

void json_strings(struct json *json, const char *key, char *const *texts)
{
    json_array(json, key);
    for (; texts && *texts; texts++)
        json_string(json, NULL, *texts);
    json_end_array(json);
}
