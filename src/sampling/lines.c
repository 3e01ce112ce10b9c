#include "sampling/lines.h"

#include <stdlib.h>
#include <string.h>

void line_begin(struct json *json, const char *type, uint64_t time_ns, pid_t pid)
{
    json_object(json, NULL);
    json_string(json, "type", type);
    json_uint(json, "t", time_ns);
    json_int(json, "pid", pid);
}

void line_numbers(struct json *json, const char *key, const void *values, size_t count)
{
    json_array(json, key);
    for (size_t i = 0; i < count; i++) {
        uint64_t value;
        memcpy(&value, (const char *)values + i * sizeof value, sizeof value);
        json_uint(json, NULL, value);
    }
    json_end_array(json);
}

void line_text(struct json *json, const char *key, const void *text, size_t size)
{
    char *terminated = strndup(text, size);
    json_string(json, key, terminated ? terminated : "");
    free(terminated);
}

void line_hex(struct json *json, const char *key, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *text = calloc(2 * size + 1, 1);
    for (size_t i = 0; text && i < size; i++) {
        text[2 * i] = digits[((const unsigned char *)bytes)[i] >> 4];
        text[2 * i + 1] = digits[((const unsigned char *)bytes)[i] & 15];
    }
    json_string(json, key, text ? text : "");
    free(text);
}

void line_lost(struct json *json, uint64_t time_ns, pid_t pid, const char *what, uint64_t count)
{
    line_begin(json, "lost", time_ns, pid);
    json_string(json, "what", what);
    json_maybe(json, "count", count, count != 0);
    json_end_object(json);
}
