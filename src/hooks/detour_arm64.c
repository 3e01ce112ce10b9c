/* Encodings are from the Arm Architecture Reference Manual for A-profile, chapter C4. */
#include "hooks/detour.h"

#define BRANCH 0x14000000U
#define RETURN_TO_REGISTER 0xd65f0000U
#define MOVE_ZEROING 0xd2800000U
#define MOVE_KEEPING 0xf2800000U

/* The ABI lets any call change x16 and x17, so they are free at a function's entry and after its return. */
enum {
    SCRATCH = 17,
    LINK = 30,
};

static void add(struct detour *detour, uint32_t instruction)
{
    detour_add(detour, &instruction, sizeof instruction);
}

static void add_constant(struct detour *detour, uint32_t reg, uint64_t value)
{
    for (uint32_t part = 0; part < 4; part++)
        add(detour, (part ? MOVE_KEEPING : MOVE_ZEROING) | part << 21 |
                        (uint32_t)(value >> 16 * part & 0xffff) << 5 | reg);
}

/* False if the target was too far for a branch, and `scratch` has been used. */
static bool add_jump(struct detour *detour, uint64_t target, uint32_t scratch)
{
    uint64_t distance = target - (detour->address + detour->size);
    if (distance + (1 << 27) < 1 << 28) {
        add(detour, BRANCH | (uint32_t)(distance >> 2 & 0x3ffffff));
        return true;
    }
    add_constant(detour, scratch, target);
    add(detour, RETURN_TO_REGISTER | scratch << 5); /* with BTI, `br` needs a landing pad and `ret` none */
    return false;
}

static uint64_t signed_field(uint32_t instruction, unsigned lowest, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    return ((instruction >> lowest & (2 * sign - 1)) ^ sign) - sign;
}

static void add_conditional(struct detour *detour, uint32_t instruction, unsigned width, uint64_t origin)
{
    add(detour, 0);
    add_jump(detour, origin + 4, SCRATCH);
    uint32_t over = (instruction & ~(((1U << width) - 1) << 5)) | (uint32_t)(detour->size / 4) << 5;
    memcpy(detour->code, &over, sizeof over);
    add_jump(detour, origin + 4 * signed_field(instruction, 5, width), SCRATCH);
}

static void add_literal_load(struct detour *detour, uint32_t instruction, uint64_t origin)
{
    /* The same loads from a register, by the V bit and the size: w, x, sw, prefetch, s, d, q, none. */
    static const uint32_t loads[] = {0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000,
                                     0xbd400000, 0xfd400000, 0x3dc00000, 0};
    add_constant(detour, SCRATCH, origin + 4 * signed_field(instruction, 5, 19));
    add(detour, loads[(instruction >> 24 & 4) | instruction >> 30] | SCRATCH << 5 | (instruction & 31));
}

static bool may_write(uint32_t instruction, uint32_t reg)
{
    return (instruction & 31) == reg || (instruction >> 5 & 31) == reg || (instruction >> 10 & 31) == reg;
}

bool detour_arm64(struct detour *detour, const unsigned char code[LONGEST_INSTRUCTION], uint64_t origin)
{
    uint32_t in;
    memcpy(&in, code, sizeof in);
    if ((in & 0x7c000000) == BRANCH) { /* b and bl */
        if (in >> 31)
            add_constant(detour, LINK, origin + 4);
        add_jump(detour, origin + 4 * signed_field(in, 0, 26), SCRATCH);
        return true;
    }
    if ((in & 0xff000000) == 0x54000000 || (in & 0x7c000000) == 0x34000000) { /* b.cond, cbz and tbz */
        add_conditional(detour, in, (in & 0x7e000000) == 0x36000000 ? 14 : 19, origin);
        return true;
    }
    if ((in & 0xfee00000) == 0xd6200000) { /* blr, with or without authentication */
        add_constant(detour, LINK, origin + 4);
        add(detour, in & ~(1U << 21));
        return (in >> 5 & 31) != LINK;
    }
    if ((in & 0x1f000000) == 0x10000000) { /* adr and adrp */
        uint64_t offset = 4 * signed_field(in, 5, 19) + (in >> 29 & 3);
        add_constant(detour, in & 31,
                     in >> 31 ? (origin & ~UINT64_C(0xfff)) + (offset << 12) : origin + offset);
    } else if ((in & 0x3b000000) == 0x18000000) {
        add_literal_load(detour, in, origin);
    } else if ((in & 0xffe00000) == 0xd4200000) { /* another debugger's brk */
        return false;
    } else {
        add(detour, in);
    }
    uint32_t scratch = may_write(in, SCRATCH) ? SCRATCH - 1 : SCRATCH;
    return add_jump(detour, origin + 4, scratch) || !may_write(in, scratch);
}
