/* A streaming JSON writer. It keeps commas and escapes right; the caller checks the stream for errors. */
#ifndef MTP_OUTPUT_JSON_H
#define MTP_OUTPUT_JSON_H

#include "os/cpuset.h"

#include <stdio.h>

struct json {
    FILE *out;
    bool indent; /* false: all on one line */
    unsigned depth;
    bool needs_comma;
};

/* `key` is NULL inside an array and at the top. Closing the outermost value ends the line. */
void json_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. */
void json_string(struct json *json, const char *key, const char *text);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_int(struct json *json, const char *key, int64_t value);
/* null unless finite */
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* null unless known */
void json_maybe(struct json *json, const char *key, uint64_t value, bool known);
void json_cpus(struct json *json, const char *key, const struct mtp_cpuset *cpus);
/* `texts` ends with NULL, and may be NULL. */
void json_strings(struct json *json, const char *key, char *const *texts);

#endif
