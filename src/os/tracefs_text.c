/* The text of trace_pipe: "   kworker/u16:1-123   [002] d..2.  5021.340117: name: fields". */
#include "os/clock.h"
#include "os/text.h"
#include "os/tracefs.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    TASK_COLUMNS = 16, /* a task names itself, so nothing in these is believed */
    MAX_SECOND_DIGITS = 10,
    MAX_FIELD_DIGITS = 19,
};

static uint64_t decimal(const char *text, size_t length)
{
    uint64_t value = 0;
    for (size_t i = 0; i < length; i++)
        value = value * 10 + (uint64_t)(text[i] - '0');
    return value;
}

/* What follows a time stamp at `text` and its `ending`, or NULL if there is none. */
static const char *parse_stamp(const char *text, const char *ending, uint64_t *time_ns)
{
    size_t whole = strspn(text, DIGITS);
    if (whole == 0 || whole > MAX_SECOND_DIGITS || text[whole] != '.')
        return NULL;
    const char *micros = text + whole + 1;
    if (strspn(micros, DIGITS) != 6 || !mtp_starts_with(micros + 6, ending))
        return NULL;
    *time_ns = decimal(text, whole) * MTP_SECOND + decimal(micros, 6) * MTP_MICROSECOND;
    return micros + 6 + strlen(ending);
}

bool mtp_trace_parse_line(const char *line, const char *name, struct mtp_trace_event *event)
{
    *event = (struct mtp_trace_event){0};
    if (mtp_starts_with(line, "CPU:") && strstr(line, "[LOST "))
        return true;
    const char *rest = NULL;
    for (const char *at = line + strnlen(line, TASK_COLUMNS); !rest && (at = strchr(at, ' '));)
        rest = parse_stamp(++at, ": ", &event->time_ns);
    if (!rest || !mtp_starts_with(rest, name) || !mtp_starts_with(rest + strlen(name), ": "))
        return false;
    event->fields = rest + strlen(name) + 2;
    return true;
}

bool mtp_trace_parse_now(const char *stats, uint64_t *time_ns)
{
    static const char key[] = "\nnow ts:";
    const char *text = strstr(stats, key);
    return text && parse_stamp(text + strlen(key) + strspn(text + strlen(key), " "), "\n", time_ns);
}

bool mtp_trace_field(const char *fields, const char *key, uint64_t *value)
{
    const char *text = strstr(fields, key);
    if (!text)
        return false;
    text += strlen(key);
    size_t length = strspn(text, DIGITS);
    if (length == 0 || length > MAX_FIELD_DIGITS || isalpha((unsigned char)text[length]))
        return false;
    *value = decimal(text, length);
    return true;
}
