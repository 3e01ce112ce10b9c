#include "cli/context.h"

enum {
    MOST_EVENTS = 8
};

struct listing {
    struct mtp_event_request events[MOST_EVENTS];
    size_t count;
};

/* The names of these sources' events are string literals. */
static void keep_event(const struct mtp_listed_event *event, void *user)
{
    struct listing *listing = user;
    if (listing->count < MOST_EVENTS)
        listing->events[listing->count++] = (struct mtp_event_request){.name = event->name};
}

struct mtp_session *context_begin(const struct mtp_session *measured, const struct mtp_request *request)
{
    struct listing listing = {0};
    struct mtp_error ignored; /* nobody asked for them */
    const struct mtp_source *source;
    for (size_t i = 0; (source = mtp_session_source(measured, i)); i++)
        if (source->ops->flags & (MTP_SOURCE_RUNS_COMMAND | MTP_SOURCE_CONTEXT))
            return NULL;
    for (const struct mtp_source_ops *const *ops = mtp_sources; *ops && request->event_count == 0; ops++)
        if ((*ops)->flags & MTP_SOURCE_CONTEXT)
            (*ops)->list(keep_event, &listing, &ignored);
    struct mtp_session *context = NULL;
    struct mtp_session_config config = {
        .request = {.target = MTP_TARGET_SYSTEM, .events = listing.events, .event_count = listing.count}};
    if (listing.count && !mtp_session_create(&config, &context, &ignored) &&
        mtp_session_begin(context, &ignored)) {
        mtp_session_close(context);
        return NULL;
    }
    return context;
}

void context_end(struct mtp_session *context)
{
    if (context)
        mtp_session_end(context);
}
