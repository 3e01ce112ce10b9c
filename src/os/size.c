#include "os/size.h"

#include "os/clock.h"
#include "os/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char digits[] = "0123456789";
static const char prefixes[] = "kmgt";
static const char *const prefix_words[] = {"kilo", "mega", "giga", "tera"};

/* digits x 10^exponent, kept in integers so that neither the locale nor rounding can change it. */
struct decimal {
    uint64_t digits;
    long exponent;
    bool overflow;
};

static void push_digit(struct decimal *number, char digit)
{
    number->overflow |= number->digits > (UINT64_MAX - 9) / 10;
    number->digits = number->digits * 10 + (uint64_t)(digit - '0');
}

/* A lone comma may be a decimal one, so only "1,000,000" and "1,000.5" are taken as grouping. */
static const char *parse_whole_part(const char *at, struct decimal *number)
{
    size_t commas = 0;
    for (;; at++) {
        bool groups = number->digits > 0 && *at && strchr(",_' ", *at) && strspn(at + 1, digits) == 3;
        if (isdigit((unsigned char)*at))
            push_digit(number, *at);
        else if (groups)
            commas += *at == ',';
        else
            break;
    }
    return *at == ',' || (commas == 1 && *at != '.') ? NULL : at;
}

static const char *parse_decimal(const char *at, struct decimal *number)
{
    at = parse_whole_part(at, number);
    if (!at)
        return NULL;
    if (*at == '.')
        for (at++; isdigit((unsigned char)*at); at++, number->exponent--)
            push_digit(number, *at);
    if (tolower((unsigned char)*at) == 'e' &&
        isdigit((unsigned char)at[1 + (at[1] == '+' || at[1] == '-')])) {
        char *end;
        long exponent = strtol(at + 1, &end, 10);
        number->exponent += MTP_MAX(MTP_MIN(exponent, 99), -99);
        at = end;
    }
    return at;
}

static bool is_byte_word(const char *word)
{
    return !strcasecmp(word, "b") || !strcasecmp(word, "byte") || !strcasecmp(word, "bytes");
}

static int parse_unit(const char *text, const char *unit, struct decimal *number, uint64_t *factor,
                      struct mtp_error *err)
{
    *factor = 1;
    if (!*unit || is_byte_word(unit))
        return 0;
    const char *prefix = strchr(prefixes, tolower((unsigned char)*unit));
    if (!prefix)
        return mtp_fail(err, MTP_E_INVALID, "'%s' has an unknown unit; use B, kB, MB, GB, KiB, MiB or GiB",
                        text);
    int power = (int)(prefix - prefixes) + 1;
    int letter = toupper((unsigned char)*unit);
    const char *rest = unit + (strncasecmp(unit, prefix_words[power - 1], 4) ? 1 : 4);
    if (!*rest)
        return mtp_fail(err, MTP_E_INVALID,
                        "'%s' is ambiguous: write %cB for powers of 1000 or %ciB for 1024", text, letter,
                        letter);
    if (*unit == letter && !strcmp(rest, "b"))
        return mtp_fail(err, MTP_E_INVALID, "'%s' is ambiguous, as %cb can mean bits: write %cB", text,
                        letter, letter);
    if (is_byte_word(rest))
        number->exponent += 3 * power;
    else if (!strcasecmp(rest, "ib") || !strcasecmp(rest, "i"))
        *factor = (uint64_t)1 << (10 * power);
    else
        return mtp_fail(err, MTP_E_INVALID, "'%s' has an unknown unit; use B, kB, MB, GB, KiB, MiB or GiB",
                        text);
    return 0;
}

int mtp_parse_size(const char *text, uint64_t *bytes, struct mtp_error *err)
{
    char copy[64];
    mtp_copy(copy, sizeof copy, text);
    const char *start = mtp_trim(copy);
    if (strlen(text) >= sizeof copy || !isdigit((unsigned char)start[*start == '.']))
        return mtp_fail(err, MTP_E_INVALID, "'%.64s' is not a size, such as 400MB, 1.5GiB or 4e8", text);
    if (mtp_parse_u64(start, bytes))
        return 0;

    struct decimal number = {0};
    const char *unit = parse_decimal(start, &number);
    if (!unit)
        return mtp_fail(err, MTP_E_INVALID,
                        "'%s' is ambiguous: write decimals with a point, and thousands with no comma", text);
    /* Pasted sizes often have a no-break space before the unit. */
    unit += strspn(unit, " \t\xc2\xa0\xe2\x80\xaf");
    uint64_t factor;
    if (parse_unit(text, unit, &number, &factor, err))
        return err->code;
    bool in_bytes = !*unit || is_byte_word(unit);
    if (in_bytes && number.exponent < 0 && strchr(start, '.') &&
        (number.exponent == -3 || number.digits % 10))
        return mtp_fail(err, MTP_E_INVALID, "'%s' is ambiguous, as bytes have no fractions: add a unit",
                        text);

    for (; number.exponent > 0; number.exponent--)
        push_digit(&number, '0');
    if (number.overflow || number.digits > UINT64_MAX / factor)
        return mtp_fail(err, MTP_E_INVALID, "'%s' is too large, or has too many digits", text);
    *bytes = number.digits * factor;
    for (; number.exponent < 0; number.exponent++)
        *bytes /= 10;
    return 0;
}

static struct mtp_label three_digits(uint64_t amount, const char *const *units, size_t unit_count)
{
    struct mtp_label label;
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < unit_count; unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, value, units[unit]);
    return label;
}

struct mtp_label mtp_size_label(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    return three_digits(bytes, units, MTP_COUNT(units));
}

struct mtp_label mtp_rate_label(uint64_t bytes, uint64_t duration_ns)
{
    if (duration_ns == 0)
        return (struct mtp_label){"n/a"};
    struct mtp_label label = mtp_size_label(mtp_scale(bytes, MTP_SECOND, duration_ns));
    mtp_append(label.text, sizeof label.text, "/s");
    return label;
}

struct mtp_label mtp_time_label(uint64_t duration_ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return three_digits(duration_ns, units, MTP_COUNT(units));
}
