/* Figures: the difference between two readings of a source, and how far it can be trusted. */
#ifndef MTP_CORE_FIGURE_H
#define MTP_CORE_FIGURE_H

#include "sources/source.h"

enum mtp_span {
    MTP_WHOLE,    /* from the start to the latest sample or the stop */
    MTP_INTERVAL, /* from the last mtp_session_next_interval */
};

/* Whether a source's note also holds for a region within the figure's span. */
enum mtp_note_reach {
    MTP_REACH_OWN,      /* no: it is about this figure alone */
    MTP_REACH_STANDING, /* yes */
    MTP_REACH_UNDATED,  /* yes: it is an incident, but nobody knows when it happened */
    MTP_REACH_PASSING,  /* only for the instances that it fell in */
};

struct mtp_figure_note {
    enum mtp_note_code code;
    enum mtp_note_reach reach;
    uint8_t doubts[MTP_DIRECTIONS];
    char text[MTP_NOTE_SIZE + 64];
};

struct mtp_figure {
    const char *name, *engine, *point, *scope, *mode, *method;
    uint64_t resolution_ns;
    uint64_t duration_ns;
    uint64_t bytes[MTP_DIRECTIONS]; /* meaningless where mtp_is_known(doubts) is false */
    uint8_t doubts[MTP_DIRECTIONS];
    bool late;  /* the source delivers after the fact, in batches */
    bool stale; /* the read at its end failed */
    size_t note_count;
    struct mtp_figure_note notes[MTP_MAX_NOTES + 8];
};

/* A raw event over a span. */
struct mtp_count {
    const char *source;
    struct mtp_counter counter; /* with the count, times and doubts of the span */
    double value;               /* derived, or scaled for multiplexing */
};

static inline bool mtp_is_known(unsigned doubts)
{
    return !(doubts & MTP_DOUBT_UNKNOWN);
}

/* The first doubt's note is the one that is kept. */
static inline void mtp_doubt_counter(struct mtp_counter *counter, unsigned doubt, const char *note)
{
    counter->doubts |= (uint8_t)doubt;
    if (doubt && !counter->note)
        counter->note = note;
}

enum mtp_quality mtp_quality_of(unsigned doubts);
/* The sign before such a figure in text, or "". */
const char *mtp_quality_mark(unsigned doubts);
/* A model's time is not the program's. */
static inline bool mtp_has_rate(unsigned doubts)
{
    return !(doubts & (MTP_DOUBT_UNKNOWN | MTP_DOUBT_MODELLED));
}

MTP_PRINTF(4)
void mtp_figure_note(struct mtp_figure *figure, enum mtp_note_code code, unsigned on, const char *format,
                     ...);
/* Adds the doubts of a note that exists already. */
void mtp_figure_take_doubts(struct mtp_figure *figure, const struct mtp_figure_note *note);
/* A row's figure between two copies of its totals. */
void mtp_figure_between(const struct mtp_row *row, const struct mtp_totals *first,
                        const struct mtp_totals *last, struct mtp_figure *figure);
/* The doubt for counters that ran `counted_ns` of `due_ns`. */
unsigned mtp_coverage_doubt(uint64_t due_ns, uint64_t counted_ns);
void mtp_figure_note_coverage(struct mtp_figure *figure, uint64_t due_ns, uint64_t counted_ns);

#endif
