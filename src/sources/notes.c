#include "sources/notes.h"

enum {
    NONE = MTP_DOUBT_NONE,
    HIGH = MTP_DOUBT_HIGH,
    LOW = MTP_DOUBT_LOW,
    ESTIMATED = MTP_DOUBT_ESTIMATED,
    MODELLED = MTP_DOUBT_MODELLED,
    UNKNOWN = MTP_DOUBT_UNKNOWN,
};

static const struct {
    const char *name;
    unsigned doubts;
} notes[] = {
#define NOTE(name, code, doubts) {code, doubts},
#include "sources/notes.def"
#undef NOTE
};

const char *mtp_note_name(enum mtp_note_code code)
{
    return notes[code].name;
}

unsigned mtp_note_doubts(enum mtp_note_code code)
{
    return notes[code].doubts;
}

void mtp_add_doubt(uint8_t doubts[MTP_DIRECTIONS], unsigned on, unsigned doubt)
{
    for (int direction = 0; direction < MTP_DIRECTIONS; direction++)
        if (on >> direction & 1)
            doubts[direction] |= (uint8_t)doubt;
}

void mtp_add_note_doubts(uint8_t doubts[MTP_DIRECTIONS], enum mtp_note_code code, unsigned on)
{
    mtp_add_doubt(doubts, on, notes[code].doubts);
    mtp_add_doubt(doubts, on >> MTP_DIRECTIONS, MTP_DOUBT_UNKNOWN);
}
