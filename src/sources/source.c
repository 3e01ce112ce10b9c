#include "sources/source.h"

#include "os/text.h"
#include "sources/history.h"

#include <stdlib.h>
#include <string.h>

int mtp_source_open(struct mtp_source *source, const struct mtp_source_ops *ops,
                    const struct mtp_request *request, struct mtp_error *err)
{
    memset(source, 0, offsetof(struct mtp_source, rows));
    source->ops = ops;
    int rc = ops->open(source, request, err);
    if (rc)
        mtp_source_close(source);
    return rc;
}

void mtp_source_close(struct mtp_source *source)
{
    if (source->ops)
        source->ops->close(source);
    for (size_t i = 0; i < source->row_count; i++)
        free(source->rows[i].history);
    free(source->parts);
    free(source->counters);
    free(source->facts);
    memset(source, 0, offsetof(struct mtp_source, rows));
}

struct mtp_row *mtp_source_add_row(struct mtp_source *source, const char *name, const char *point,
                                   const char *scope)
{
    struct mtp_row *row = &source->rows[source->row_count++];
    *row = (struct mtp_row){.name = name, .engine = source->ops->engine, .point = point, .scope = scope};
    return row;
}

struct mtp_part *mtp_source_add_part(struct mtp_source *source)
{
    struct mtp_part *parts = mtp_grow(source->parts, source->part_count, sizeof *parts);
    if (!parts)
        return NULL;
    source->parts = parts;
    parts[source->part_count].cpu = -1;
    return &parts[source->part_count++];
}

struct mtp_counter *mtp_source_add_counter(struct mtp_source *source, const char *name)
{
    struct mtp_counter *counters = mtp_grow(source->counters, source->counter_count, sizeof *counters);
    if (!counters)
        return NULL;
    source->counters = counters;
    struct mtp_counter *counter = &counters[source->counter_count++];
    mtp_copy(counter->name, sizeof counter->name, name);
    return counter;
}

void mtp_source_fact(struct mtp_source *source, const char *key, const char *format, ...)
{
    struct mtp_fact *facts = mtp_grow(source->facts, source->fact_count, sizeof *facts);
    if (!facts)
        return;
    source->facts = facts;
    struct mtp_fact *fact = &facts[source->fact_count++];
    fact->key = key;
    MTP_FORMAT(fact->value, sizeof fact->value, format);
}

void mtp_scale_bytes(uint64_t bytes[MTP_DIRECTIONS], uint64_t numerator, uint64_t denominator)
{
    uint64_t unsplit = mtp_rise(bytes[MTP_READ] + bytes[MTP_WRITE], bytes[MTP_TOTAL]);
    bytes[MTP_READ] = mtp_scale(bytes[MTP_READ], numerator, denominator);
    bytes[MTP_WRITE] = mtp_scale(bytes[MTP_WRITE], numerator, denominator);
    bytes[MTP_TOTAL] = bytes[MTP_READ] + bytes[MTP_WRITE] + mtp_scale(unsplit, numerator, denominator);
}

static struct mtp_row_note *find_note(struct mtp_row *row, enum mtp_note_code code)
{
    for (size_t i = 0; i < row->note_count; i++)
        if (row->notes[i].code == code)
            return &row->notes[i];
    return NULL;
}

/* The last place is shared by all that do not fit, so that their doubts still count. */
static struct mtp_row_note *place_note(struct mtp_row *row, enum mtp_note_code code)
{
    struct mtp_row_note *note = find_note(row, code);
    if (note)
        return note;
    if (row->note_count < MTP_MAX_NOTES)
        row->note_count++;
    note = &row->notes[row->note_count - 1];
    note->code = code;
    return note;
}

void mtp_row_note(struct mtp_row *row, enum mtp_note_code code, unsigned on, const char *format, ...)
{
    mtp_row_withdraw(row, code);
    struct mtp_row_note *note = place_note(row, code);
    note->standing = true;
    mtp_add_note_doubts(note->doubts, code, on);
    MTP_FORMAT(note->text, sizeof note->text, format);
}

void mtp_row_withdraw(struct mtp_row *row, enum mtp_note_code code)
{
    struct mtp_row_note *note = find_note(row, code);
    if (note && note->standing) {
        note->standing = false;
        memset(note->doubts, 0, sizeof note->doubts);
    }
}

static struct mtp_row_note *raise_note(struct mtp_row *row, enum mtp_note_code code, unsigned on)
{
    struct mtp_row_note *note = place_note(row, code);
    row->totals.incidents[note - row->notes]++;
    mtp_add_note_doubts(note->doubts, code, on);
    return note;
}

void mtp_row_incident(struct mtp_row *row, enum mtp_note_code code, unsigned on, const char *format, ...)
{
    struct mtp_row_note *note = raise_note(row, code, on);
    note->counted = true;
    MTP_FORMAT(note->text, sizeof note->text, format);
}

void mtp_row_condition(struct mtp_row *row, enum mtp_note_code code, unsigned on, const char *format, ...)
{
    struct mtp_row_note *note = raise_note(row, code, on);
    MTP_FORMAT(note->text, sizeof note->text, format);
}

int mtp_row_arrives_late(struct mtp_row *row, struct mtp_error *err)
{
    row->history = calloc(1, sizeof *row->history);
    return row->history ? 0 : mtp_fail_memory(err);
}

void mtp_row_known_until(struct mtp_row *row, uint64_t time_ns)
{
    mtp_history_add(row->history, time_ns, row->totals.bytes);
}

void mtp_source_incident(struct mtp_source *source, enum mtp_note_code code, const char *text)
{
    for (size_t i = 0; i < source->row_count; i++)
        mtp_row_incident(&source->rows[i], code, MTP_ON_ALL, "%s", text);
}
