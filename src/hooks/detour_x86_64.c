/* Encodings are from the Intel 64 Software Developer's Manual, volume 2, chapter 2 and appendix A. */
#include "hooks/detour.h"

/* What follows an opcode:
 *   .  nothing          b  1 byte          w  2 bytes      z  2 or 4 bytes   q  2, 4 or 8 bytes   o  an
 * address m  ModRM            B  ModRM and b     Z  ModRM and z  f  ModRM, and b if it is a test        F  or
 * z j  a conditional jump's 1 byte         K  its 4 bytes  s  a jump's 1 byte   J  its 4 bytes    c  a call's
 *   x  it is not moved */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "xxxxxxxxxxxxxxxx"
                                     "................"
                                     "xxxmxxxxzZbB...."
                                     "jjjjjjjjjjjjjjjj"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "oooo....bz......"
                                     "bbbbbbbbqqqqqqqq"
                                     "BBw.xxBZx.xxxxxx"
                                     "mmmmxxx.mmmmmmmm"
                                     "jjjjbbbbcJxs...."
                                     "xxxx..fF......mm";
static const char two_byte_forms[] = "mmmmx.xxxxx.xmxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "xxxxxxxxmmmmmmmm"
                                     "x.x.xxxxxxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "KKKKKKKKKKKKKKKK"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmxx..xmBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmx";

enum {
    LONGEST_PREFIXES = 10,
    JUMP_BYTES = 14,
    CALL_THROUGH = 2, /* opcode ff, by ModRM's middle field */
    PUSH = 6,
};

struct instruction {
    unsigned char bytes[2 * LONGEST_INSTRUCTION];
    size_t size;
    char form;
    unsigned map, opcode;
    size_t modrm_at;
    size_t relative_at; /* of a displacement from the next instruction, or 0 */
    bool short_operand, short_address, wide;
};

static void read_opcode(struct instruction *in)
{
    const unsigned char *at = in->bytes;
    for (; at < in->bytes + LONGEST_PREFIXES && *at &&
           strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", *at);
         at++) {
        in->short_operand |= *at == 0x66;
        in->short_address |= *at == 0x67;
    }
    if ((*at & 0xf0) == 0x40)
        in->wide = *at++ & 8;
    if (*at == 0xc5 || *at == 0xc4 || *at == 0x62) { /* VEX and EVEX */
        in->map = *at == 0xc5 ? 1 : at[1] & 7;
        at += *at == 0xc5 ? 2 : *at == 0xc4 ? 3 : 4;
    } else if (*at == 0x0f) {
        in->map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
        at += in->map == 1 ? 1 : 2;
    }
    in->opcode = *at++;
    in->size = (size_t)(at - in->bytes);
    const char forms[] = {
        one_byte_forms[in->opcode], two_byte_forms[in->opcode], 'm', 'B', 'x', 'm', 'm', 'x'};
    in->form = forms[in->map];
}

static unsigned middle_field(const struct instruction *in)
{
    return in->bytes[in->modrm_at] >> 3 & 7;
}

static void read_modrm(struct instruction *in)
{
    in->modrm_at = in->size++;
    unsigned mode = in->bytes[in->modrm_at] >> 6, base = in->bytes[in->modrm_at] & 7;
    if (mode == 0 && base == 5)
        in->relative_at = in->size;
    if (mode != 3 && base == 4)
        base = in->bytes[in->size++] & 7;
    in->size += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
}

static size_t immediate_bytes(const struct instruction *in)
{
    size_t operand = in->short_operand && !in->wide ? 2 : 4;
    if (strchr("fF", in->form) && middle_field(in) > 1)
        return 0;
    if (in->form == 'o')
        return in->short_address ? 4 : 8;
    if (in->form == 'q' && in->wide)
        return 8;
    return strchr("bBfjs", in->form)  ? 1
           : in->form == 'w'          ? 2
           : strchr("zZFq", in->form) ? operand
           : strchr("KJc", in->form)  ? 4
                                      : 0;
}

static bool decode(struct instruction *in)
{
    read_opcode(in);
    if (strchr("mBZfF", in->form))
        read_modrm(in);
    in->size += immediate_bytes(in);
    bool begins_transaction = in->map == 0 && in->opcode == 0xc7 && middle_field(in) != 0;
    return in->form != 'x' && in->size < LONGEST_INSTRUCTION && !begins_transaction &&
           !(in->relative_at && in->short_address);
}

static int64_t signed_32(const unsigned char *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static void add_jump(struct detour *detour, uint64_t target)
{
    detour_add(detour, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
    detour_add(detour, &target, sizeof target);
}

/* Two of `movl $half, offset(%rsp)`, which need no register and leave the flags. */
static void add_store(struct detour *detour, unsigned char offset, uint64_t value)
{
    for (unsigned half = 0; half < 2; half++) {
        detour_add(detour, (unsigned char[]){0xc7, 0x44, 0x24, (unsigned char)(offset + 4 * half)}, 4);
        detour_add(detour, &(uint32_t){(uint32_t)(value >> 32 * half)}, 4);
    }
}

static void add_branch(struct detour *detour, const struct instruction *in, uint64_t next)
{
    const unsigned char *end = in->bytes + in->size;
    uint64_t target = next + (uint64_t)(strchr("js", in->form) ? (int8_t)end[-1] : signed_32(end - 4));
    if (in->form == 'j' || in->form == 'K') {
        unsigned opcode = in->form == 'K' ? in->opcode - 0x10 : in->opcode;
        detour_add(detour, "\x67", in->short_address);
        detour_add(detour, (unsigned char[]){(unsigned char)opcode, JUMP_BYTES}, 2);
        add_jump(detour, next);
    } else if (in->form == 'c') {
        detour_add(detour, "\x50", 1); /* push %rax, for the room */
        add_store(detour, 0, next);
    }
    add_jump(detour, target);
}

bool detour_x86_64(struct detour *detour, const unsigned char code[LONGEST_INSTRUCTION], uint64_t origin)
{
    struct instruction in = {0};
    memcpy(in.bytes, code, LONGEST_INSTRUCTION);
    if (!decode(&in))
        return false;
    uint64_t next = origin + in.size;
    if (strchr("jKsJc", in.form)) {
        add_branch(detour, &in, next);
        return true;
    }
    if (in.relative_at) {
        int64_t distance =
            (int64_t)(origin - detour->address + (uint64_t)signed_32(in.bytes + in.relative_at));
        if (distance != (int32_t)distance)
            return false;
        memcpy(in.bytes + in.relative_at, &(int32_t){(int32_t)distance}, 4);
    }
    /* A call must leave the original's return address, or exceptions could not find their way up. */
    bool calls = in.map == 0 && in.opcode == 0xff && middle_field(&in) == CALL_THROUGH;
    if (calls)
        in.bytes[in.modrm_at] ^= (CALL_THROUGH ^ PUSH) << 3;
    detour_add(detour, in.bytes, in.size);
    if (calls) {
        detour_add(detour, "\xff\x34\x24", 3); /* push (%rsp) */
        add_store(detour, 8, next);
        detour_add(detour, "\xc3", 1); /* ret */
    } else {
        add_jump(detour, next);
    }
    return !calls || !in.short_operand || in.wide;
}
