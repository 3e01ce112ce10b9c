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
#define ON_INSTANCES(name, doubts)
#include "sources/notes.def"
#undef NOTE
#undef ON_INSTANCES
};

static const uint8_t instance_doubts[MTP_NOTE_CODES] = {
#define NOTE(name, code, doubts)
#define ON_INSTANCES(name, doubts) [MTP_NOTE_##name] = (doubts),
#include "sources/notes.def"
#undef NOTE
#undef ON_INSTANCES
};

const char *mtp_note_name(enum mtp_note_code code)
{
    return notes[code].name;
}

unsigned mtp_note_doubts(enum mtp_note_code code)
{
    return notes[code].doubts;
}

unsigned mtp_note_instance_doubts(enum mtp_note_code code)
{
    return instance_doubts[code];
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
