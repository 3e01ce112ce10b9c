#include "sources/qprof/protocol.h"

#include "os/text.h"

#include <string.h>

enum {
    MAX_PERIOD_MS = 10000
};

static bool next_number(char **rest, uint64_t *value)
{
    const char *word = mtp_next_item(rest, " ");
    return word && mtp_parse_u64(word, value);
}

static bool next_period(char **rest, uint64_t *ms)
{
    return next_number(rest, ms) && *ms > 0 && *ms <= MAX_PERIOD_MS;
}

static bool parse_batch(char *rest, struct mtp_qprof_message *message)
{
    if (!next_number(&rest, &message->arrival_ns))
        return false;
    for (message->sample_count = 0; rest; message->sample_count++) {
        if (message->sample_count == MTP_COUNT(message->samples))
            return false;
        struct mtp_qprof_sample *sample = &message->samples[message->sample_count];
        if (!next_number(&rest, &sample->metric) || !next_number(&rest, &sample->stamp) ||
            !next_number(&rest, &sample->thousandths))
            return false;
    }
    return true;
}

static bool parse_rest(char *rest, struct mtp_qprof_message *message)
{
    message->text = rest;
    switch (message->kind) {
    case MTP_QPROF_HELLO:
        return next_number(&rest, &message->version);
    case MTP_QPROF_STARTED:
        return mtp_next_item(&rest, " ") && next_period(&rest, &message->sampling_ms) &&
               next_period(&rest, &message->streaming_ms);
    case MTP_QPROF_BATCH:
        return parse_batch(rest, message);
    default:
        return true;
    }
}

void mtp_qprof_parse(char *text, struct mtp_qprof_message *message)
{
    static const char *const first_words[] = {
        [MTP_QPROF_HELLO] = "memtraffic-qprof ",
        [MTP_QPROF_OFFERS] = "offers ",
        [MTP_QPROF_SAID] = "said ",
        [MTP_QPROF_ERROR] = "error ",
        [MTP_QPROF_STARTED] = "started ",
        [MTP_QPROF_BATCH] = "batch ",
    };
    /* The words end up in one-line messages. */
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    message->text = text = mtp_trim(text);
    for (size_t kind = MTP_QPROF_HELLO; kind < MTP_COUNT(first_words); kind++) {
        message->kind = (enum mtp_qprof_kind)kind;
        if (mtp_starts_with(text, first_words[kind]) && parse_rest(text + strlen(first_words[kind]), message))
            return;
    }
    message->kind = MTP_QPROF_GARBLED;
}
