/* DroidPerf's option string, CLIENT::EVENT[:MODIFIER...]@PERIOD. The Java agent and `record` both read it. */
#ifndef MTP_AGENTS_DROIDPERF_H
#define MTP_AGENTS_DROIDPERF_H

#include "os/text.h"

#include <string.h>
#include <strings.h>

#define DROIDPERF_EXAMPLE "Generic::CYCLES:precise=2@100000000"

struct droidperf_event {
    char name[64];
    uint64_t period;
};

/* The sampler always asks for the best precision that it can get, so the level is only checked. */
static inline bool droidperf_is_precision(const char *modifier)
{
    uint64_t level;
    return !strncasecmp(modifier, "precise=", 8) && mtp_parse_u64(modifier + 8, &level) && level <= 3;
}

/* What is wrong with the text, or NULL. */
static inline const char *droidperf_parse(const char *text, struct droidperf_event *event)
{
    static const char client[] = "Generic::";
    char copy[256];
    if (strlen(text) >= sizeof copy)
        return "it is too long";
    mtp_copy(copy, sizeof copy, text);
    char *rest = mtp_trim(copy);
    if (strchr(rest, ','))
        return "only one event can be sampled";
    if (strncasecmp(rest, client, strlen(client)) != 0)
        return "it must start with Generic::";
    rest += strlen(client);
    char *at = strchr(rest, '@');
    if (!at || !mtp_parse_u64(at + 1, &event->period) || !event->period || event->period > INT64_MAX)
        return "it must end with @ and a period from 1 up";
    *at = '\0';
    const char *name = *rest == ':' ? NULL : mtp_next_item(&rest, ":");
    if (!name || strlen(name) >= sizeof event->name)
        return "an event's name must follow Generic::";
    mtp_copy(event->name, sizeof event->name, name);
    for (const char *modifier; (modifier = mtp_next_item(&rest, ":"));)
        if (!droidperf_is_precision(modifier))
            return "the only modifiers are precise=0 to precise=3";
    return NULL;
}

#endif
