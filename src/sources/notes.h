/* Notes, and the doubts that they put on figures. */
#ifndef MTP_SOURCES_NOTES_H
#define MTP_SOURCES_NOTES_H

#include "memtraffic.h"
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

enum mtp_note_code {
#define NOTE(name, code, doubts) MTP_NOTE_##name,
#define ON_INSTANCES(name, doubts)
#include "sources/notes.def"
#undef NOTE
#undef ON_INSTANCES
    MTP_NOTE_CODES,
};

/* All zero is empty. */
struct mtp_note_set {
    uint64_t bits[(MTP_NOTE_CODES + 63) / 64];
};

static inline void mtp_note_set_add(struct mtp_note_set *set, enum mtp_note_code code)
{
    set->bits[code / 64] |= UINT64_C(1) << code % 64;
}

/* The first code of the set from `code` on, or MTP_NOTE_CODES. */
static inline enum mtp_note_code mtp_note_set_next(const struct mtp_note_set *set, unsigned code)
{
    for (; code < MTP_NOTE_CODES; code = (code | 63) + 1)
        if (set->bits[code / 64] >> code % 64)
            return code + (unsigned)__builtin_ctzll(set->bits[code / 64] >> code % 64);
    return MTP_NOTE_CODES;
}

#define MTP_EACH_NOTE(code, set)                                                                             \
    for (enum mtp_note_code code = mtp_note_set_next(set, 0); (code) < MTP_NOTE_CODES;                       \
         (code) = mtp_note_set_next(set, (code) + 1))

const char *mtp_note_name(enum mtp_note_code code);
unsigned mtp_note_doubts(enum mtp_note_code code);
unsigned mtp_note_instance_doubts(enum mtp_note_code code);

/* `on` is a set of enum mtp_directions. */
void mtp_add_doubt(uint8_t doubts[MTP_DIRECTIONS], unsigned on, unsigned doubt);
/* Adds the doubts that the table gives the note. `on` may also come from MTP_NO_FIGURE. */
void mtp_add_note_doubts(uint8_t doubts[MTP_DIRECTIONS], enum mtp_note_code code, unsigned on);

#endif
