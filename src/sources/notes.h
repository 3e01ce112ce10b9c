/* Notes, and the doubts that they put on figures. */
#ifndef MTP_SOURCES_NOTES_H
#define MTP_SOURCES_NOTES_H

#include "os/base.h"
#include "os/direction.h"

/* The directions that a note bears on. */
enum mtp_directions {
    MTP_ON_NONE = 0, /* it only informs, this time */
    MTP_ON_READ = 1 << MTP_READ | 1 << MTP_TOTAL,
    MTP_ON_WRITE = 1 << MTP_WRITE | 1 << MTP_TOTAL,
    MTP_ON_SPLIT = 1 << MTP_READ | 1 << MTP_WRITE, /* the total is not affected */
    MTP_ON_ALL = MTP_ON_READ | MTP_ON_WRITE,
};

/* For a loss so complete that these directions have no figure left. */
#define MTP_NO_FIGURE(on) ((on) | (on) << MTP_DIRECTIONS)

/* A figure collects these as bits. The highest names its quality, and with none it is `measured`. */
enum mtp_doubt {
    MTP_DOUBT_NONE = 0,
    MTP_DOUBT_HIGH = 1, /* includes more than was asked for */
    MTP_DOUBT_LOW = 2,  /* some bytes were missed */
    MTP_DOUBT_ESTIMATED = 4,
    MTP_DOUBT_MODELLED = 8,
    MTP_DOUBT_UNKNOWN = 16, /* there is no figure */
};

enum mtp_note_code {
#define NOTE(name, code, doubts) MTP_NOTE_##name,
#include "sources/notes.def"
#undef NOTE
    MTP_NOTE_CODES,
};

const char *mtp_note_name(enum mtp_note_code code);
unsigned mtp_note_doubts(enum mtp_note_code code);

/* `on` is a set of enum mtp_directions. */
void mtp_add_doubt(uint8_t doubts[MTP_DIRECTIONS], unsigned on, unsigned doubt);
/* Adds the doubts that the table gives the note. `on` may also come from MTP_NO_FIGURE. */
void mtp_add_note_doubts(uint8_t doubts[MTP_DIRECTIONS], enum mtp_note_code code, unsigned on);

#endif
