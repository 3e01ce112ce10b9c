/* Pieces that the lines of samples and objects share. */
#ifndef MTP_SAMPLING_LINES_H
#define MTP_SAMPLING_LINES_H

#include "output/json.h"

#include <sys/types.h>

/* Opens a line with its type, time and process. json_end_object ends it. */
void line_begin(struct json *json, const char *type, uint64_t time_ns, pid_t pid);
/* `values` need not be aligned. */
void line_numbers(struct json *json, const char *key, const void *values, size_t count);
/* Text with no terminator. It ends early at a zero byte. */
void line_text(struct json *json, const char *key, const void *text, size_t size);
void line_hex(struct json *json, const char *key, const void *bytes, size_t size);
/* A whole `lost` line. A count of 0 stands for one that is not known. */
void line_lost(struct json *json, uint64_t time_ns, pid_t pid, const char *what, uint64_t count);

#endif
