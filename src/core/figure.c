#include "core/figure.h"

#include "os/text.h"

#include <string.h>

enum mtp_quality mtp_quality_of(unsigned doubts)
{
    if (doubts & MTP_DOUBT_UNKNOWN)
        return MTP_UNAVAILABLE;
    if (doubts & MTP_DOUBT_MODELLED)
        return MTP_MODELLED;
    if (doubts & MTP_DOUBT_ESTIMATED)
        return MTP_ESTIMATED;
    if (doubts & MTP_DOUBT_LOW)
        return MTP_LOWER_BOUND;
    return doubts & MTP_DOUBT_HIGH ? MTP_UPPER_BOUND : MTP_MEASURED;
}

const char *mtp_quality_mark(unsigned doubts)
{
    enum mtp_quality quality = mtp_quality_of(doubts);
    return quality == MTP_ESTIMATED     ? "~"
           : quality == MTP_LOWER_BOUND ? ">="
           : quality == MTP_UPPER_BOUND ? "<="
                                        : "";
}

const char *mtp_quality_name(uint32_t quality)
{
    static const char *const names[] = {
        [MTP_UNAVAILABLE] = "unavailable", [MTP_MEASURED] = "measured",       [MTP_ESTIMATED] = "estimated",
        [MTP_LOWER_BOUND] = "lower_bound", [MTP_UPPER_BOUND] = "upper_bound", [MTP_MODELLED] = "modelled",
    };
    return names[quality < MTP_COUNT(names) ? quality : MTP_UNAVAILABLE];
}

unsigned mtp_coverage_doubt(uint64_t due_ns, uint64_t counted_ns)
{
    if (counted_ns >= due_ns)
        return MTP_DOUBT_NONE;
    return counted_ns == 0 ? MTP_DOUBT_UNKNOWN : MTP_DOUBT_ESTIMATED;
}

void mtp_figure_note(struct mtp_figure *figure, enum mtp_note_code code, unsigned on, const char *format, ...)
{
    mtp_add_note_doubts(figure->doubts, code, on);
    if (figure->note_count == MTP_COUNT(figure->notes))
        return;
    struct mtp_figure_note *note = &figure->notes[figure->note_count++];
    note->code = code;
    note->reach = MTP_REACH_OWN;
    memset(note->doubts, 0, sizeof note->doubts);
    mtp_add_note_doubts(note->doubts, code, on);
    MTP_FORMAT(note->text, sizeof note->text, format);
}

void mtp_figure_take_doubts(struct mtp_figure *figure, const struct mtp_figure_note *note)
{
    bool is_incident = note->reach == MTP_REACH_PASSING || note->reach == MTP_REACH_UNDATED;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++) {
        figure->doubts[direction] |= note->doubts[direction];
        /* "At least nothing" is no figure. */
        if (is_incident && (note->doubts[direction] & MTP_DOUBT_LOW) && figure->bytes[MTP_TOTAL] == 0)
            figure->doubts[direction] |= MTP_DOUBT_UNKNOWN;
    }
}

static void add_row_note(struct mtp_figure *figure, const struct mtp_row_note *from, uint32_t incidents)
{
    struct mtp_figure_note *note = &figure->notes[figure->note_count++];
    note->code = from->code;
    note->reach = from->standing ? MTP_REACH_STANDING : from->undated ? MTP_REACH_UNDATED : MTP_REACH_PASSING;
    memcpy(note->doubts, from->doubts, sizeof note->doubts);
    mtp_copy(note->text, sizeof note->text, from->text);
    if (from->counted && incidents == 1)
        mtp_append(note->text, sizeof note->text, " (once)");
    else if (from->counted && incidents > 1)
        mtp_append(note->text, sizeof note->text, " (%u times)", (unsigned)incidents);
    mtp_figure_take_doubts(figure, note);
}

void mtp_figure_note_coverage(struct mtp_figure *figure, uint64_t due_ns, uint64_t counted_ns)
{
    unsigned doubt = mtp_coverage_doubt(due_ns, counted_ns);
    if (doubt == MTP_DOUBT_UNKNOWN)
        mtp_figure_note(figure, MTP_NOTE_MULTIPLEXED, MTP_NO_FIGURE(MTP_ON_ALL),
                        "the counters never ran, because the kernel or another tool held them");
    else if (doubt)
        mtp_figure_note(figure, MTP_NOTE_MULTIPLEXED, MTP_ON_ALL,
                        "the counters were shared and ran %.3g%% of the time; the figure is scaled up",
                        MTP_MIN(99.9, 100.0 * (double)counted_ns / (double)due_ns));
    if (doubt)
        figure->notes[figure->note_count - 1].reach = MTP_REACH_PASSING;
}

void mtp_figure_between(const struct mtp_row *row, const struct mtp_totals *first,
                        const struct mtp_totals *last, struct mtp_figure *figure)
{
    memset(figure, 0, offsetof(struct mtp_figure, notes));
    figure->name = row->name;
    figure->engine = row->engine;
    figure->point = row->point;
    figure->mode = row->mode;
    figure->scope = row->scope;
    figure->method = row->method;
    figure->resolution_ns = row->resolution_ns;
    figure->late = row->history != NULL;
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        figure->bytes[direction] = mtp_rise(first->bytes[direction], last->bytes[direction]);
    for (size_t i = 0; i < row->note_count; i++) {
        uint32_t incidents = last->incidents[i] - first->incidents[i];
        if (row->notes[i].standing || incidents)
            add_row_note(figure, &row->notes[i], incidents);
    }
    mtp_figure_note_coverage(figure, mtp_rise(first->due_ns, last->due_ns),
                             mtp_rise(first->counted_ns, last->counted_ns));
}
