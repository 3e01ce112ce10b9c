/* The format is that of "Callgrind Format Specification" in Valgrind's manual. */
#include "sources/model/profile.h"

#include "os/text.h"
#include "sources/model/caches.h"

#include <string.h>

enum {
    MOST_COLUMNS = 32,
    TRAFFIC_EVENTS = 6,
};

/* Years of simulation, and far from overflow. */
#define MOST_MISSES (UINT64_C(1) << 48)

/* A last-level miss fetches a line, for a store too; a "dirty miss" also writes one back. */
static const struct traffic_event {
    const char *name;
    enum mtp_direction direction;
} traffic_events[TRAFFIC_EVENTS] = {
    {"ILmr", MTP_READ},   {"DLmr", MTP_READ},   {"DLmw", MTP_READ},
    {"ILdmr", MTP_WRITE}, {"DLdmr", MTP_WRITE}, {"DLdmw", MTP_WRITE},
};

struct parser {
    struct mtp_profile *profile;
    mtp_profile_visitor *visit;
    void *user;
    const struct traffic_event *columns[MOST_COLUMNS]; /* NULL for other events */
    bool has_columns, has_totals;
    bool after_call; /* the next costs are a callee's, which has lines of its own */
    const char *object, *file;
    struct mtp_model_function function;
};

bool mtp_profile_is_complete(const char *text)
{
    size_t length = strlen(text);
    if (length == 0 || text[length - 1] != '\n')
        return false;
    size_t start = length - 1;
    while (start > 0 && text[start - 1] != '\n')
        start--;
    return mtp_starts_with(text + start, "totals:");
}

static bool parse_columns(struct parser *parser, char *names)
{
    unsigned found = 0;
    const char *name;
    for (size_t column = 0; column < MOST_COLUMNS && (name = mtp_next_item(&names, " ")); column++) {
        for (unsigned i = 0; i < TRAFFIC_EVENTS; i++) {
            if (!strcmp(name, traffic_events[i].name)) {
                parser->columns[column] = &traffic_events[i];
                found |= 1U << i;
            }
        }
    }
    parser->has_columns = found == (1U << TRAFFIC_EVENTS) - 1;
    return parser->has_columns;
}

/* Zeros at the end of a line are left out. */
static bool parse_costs(const struct parser *parser, char *costs, uint64_t *read_bytes, uint64_t *write_bytes)
{
    *read_bytes = *write_bytes = 0;
    const char *word;
    for (size_t column = 0; column < MOST_COLUMNS && (word = mtp_next_item(&costs, " ")); column++) {
        uint64_t misses;
        if (!parser->columns[column])
            continue;
        if (!mtp_parse_u64(word, &misses) || misses > MOST_MISSES)
            return false;
        *(parser->columns[column]->direction == MTP_READ ? read_bytes : write_bytes) +=
            misses * MTP_MODEL_LINE_BYTES;
    }
    return parser->has_columns;
}

static bool parse_source_line(struct parser *parser, char *line)
{
    struct mtp_model_function *function = &parser->function;
    bool own = !parser->after_call;
    parser->after_call = false;
    if (!own || !parser->visit)
        return true;
    if (!function->name ||
        !parse_costs(parser, line + strcspn(line, " "), &function->read_bytes, &function->write_bytes))
        return false;
    return (!function->read_bytes && !function->write_bytes) || parser->visit(function, parser->user);
}

static void enter_function(struct parser *parser, char *chain)
{
    char *callers = chain + strcspn(chain, MTP_MODEL_CALLER_SEPARATOR);
    if (*callers)
        *callers++ = '\0';
    parser->function = (struct mtp_model_function){chain, callers, parser->object, parser->file};
}

static const char *known_or_empty(const char *name)
{
    return strcmp(name, "???") != 0 ? name : "";
}

static char *after(char *line, const char *prefix)
{
    return mtp_starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}

static void take_trigger(struct mtp_profile *profile, const char *trigger)
{
    profile->at_exit = !strcmp(trigger, "Program termination");
    profile->at_boundary = !profile->at_exit && !mtp_starts_with(trigger, "--dump-before");
}

static bool parse_line(struct parser *parser, char *line)
{
    char *rest;
    if (*line >= '0' && *line <= '9')
        return parse_source_line(parser, line);
    if ((rest = after(line, "events:")))
        return parse_columns(parser, rest);
    if ((rest = after(line, "totals:"))) {
        parser->has_totals = true;
        return parse_costs(parser, rest, &parser->profile->read_bytes, &parser->profile->write_bytes);
    }
    if ((rest = after(line, "fn=")))
        enter_function(parser, rest);
    else if ((rest = after(line, "ob=")))
        parser->object = known_or_empty(rest);
    else if ((rest = after(line, "fl=")))
        parser->file = known_or_empty(rest);
    else if (after(line, "calls="))
        parser->after_call = true;
    else if ((rest = after(line, "desc: Timerange: Basic block ")))
        parser->profile->from_start = mtp_starts_with(rest, "0 ");
    else if ((rest = after(line, "desc: Trigger: ")))
        take_trigger(parser->profile, rest);
    return true;
}

/* The header repeats the command line, in which a line break may be followed by anything. */
static char *skip_command(char *text)
{
    char *header = NULL;
    for (char *at = text; (at = strstr(at, "\ndesc: I1 cache:")); at++)
        header = at;
    return header;
}

bool mtp_profile_parse(char *text, struct mtp_profile *profile, mtp_profile_visitor *visit, void *user)
{
    *profile = (struct mtp_profile){0};
    struct parser parser = {.profile = profile, .visit = visit, .user = user, .object = "", .file = ""};
    if (!mtp_profile_is_complete(text) || !(text = skip_command(text)))
        return false;
    for (char *line; (line = mtp_next_item(&text, "\n"));)
        if (!parse_line(&parser, line))
            return false;
    return parser.has_totals;
}
