#include "sources/mali/formula.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

struct parser {
    const char *at;
    const struct mtp_mali_inputs *inputs;
};

static double sum(struct parser *parser);

static bool take(struct parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " ");
    if (strncmp(parser->at, token, strlen(token)) != 0)
        return false;
    parser->at += strlen(token);
    return true;
}

static double extreme(struct parser *parser, bool largest)
{
    double best = sum(parser);
    while (take(parser, ",")) {
        double value = sum(parser);
        if (isnan(value) || (largest ? value > best : value < best))
            best = value;
    }
    return take(parser, ")") ? best : NAN;
}

static double number(struct parser *parser)
{
    double value = 0;
    while (isdigit((unsigned char)*parser->at))
        value = value * 10 + (*parser->at++ - '0');
    return value;
}

static double named_entry(struct parser *parser)
{
    const char *name = parser->at;
    while (isalnum((unsigned char)*parser->at))
        parser->at++;
    const struct mtp_mali_entry *entry =
        mtp_mali_find(parser->inputs->gpu->product->layout, name, (size_t)(parser->at - name));
    return entry ? mtp_mali_evaluate(entry, parser->inputs) : NAN;
}

static double operand(struct parser *parser)
{
    const struct mtp_mali_gpu *gpu = parser->inputs->gpu;
    if (take(parser, "(") || take(parser, "max("))
        return extreme(parser, true);
    if (take(parser, "min("))
        return extreme(parser, false);
    if (take(parser, "cores"))
        return gpu->cores;
    if (take(parser, "slices"))
        return (double)gpu->slices;
    if (take(parser, "beat_bytes"))
        return gpu->bytes_per_beat;
    if (take(parser, "seconds"))
        return parser->inputs->seconds;
    return isdigit((unsigned char)*parser->at) ? number(parser) : named_entry(parser);
}

static double product(struct parser *parser)
{
    double value = operand(parser);
    for (;;) {
        if (take(parser, "*")) {
            value *= operand(parser);
        } else if (take(parser, "/")) {
            double divisor = operand(parser);
            value = divisor > 0 ? value / divisor : NAN;
        } else {
            return value;
        }
    }
}

static double sum(struct parser *parser)
{
    double value = product(parser);
    for (;;) {
        if (take(parser, "+"))
            value += product(parser);
        else if (take(parser, "-"))
            value -= product(parser);
        else
            return value < 0 ? 0 : value;
    }
}

double mtp_mali_evaluate(const struct mtp_mali_entry *entry, const struct mtp_mali_inputs *inputs)
{
    if (!entry->formula)
        return inputs->count(entry, inputs->user);
    struct parser parser = {entry->formula, inputs};
    double value = sum(&parser);
    return *parser.at ? NAN : value;
}
