#include "cli/args.h"

#include "os/clock.h"
#include "os/size.h"
#include "os/text.h"
#include "output/terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void print_flags(const struct flag *flag)
{
    for (; flag && flag->name; flag++) {
        char left[64];
        snprintf(left, sizeof left, "%s%s%s %s", flag->alias ? flag->alias : "", flag->alias ? ", " : "",
                 flag->name, flag->value ? flag->value : "");
        if (flag->help)
            printf("  %-25s %s\n", left, flag->help);
    }
}

static int print_help(struct args *args)
{
    printf("%s\n\n", args->usage);
    print_flags(args->flags);
    print_flags(args->more_flags);
    if (args->examples)
        printf("\nExamples:\n%s\n", args->examples);
    args->status = 0;
    return ARGS_EXIT;
}

static int bad_usage(struct args *args, const char *problem, const char *word)
{
    args->status = complain(EXIT_USAGE, "%s '%s'; see 'memtraffic %s --help'", problem, word, args->argv[0]);
    return ARGS_EXIT;
}

static const struct flag *find_flag(const struct flag *flag, const char *word, const char **value)
{
    for (; flag && flag->name; flag++) {
        size_t length = strlen(flag->name);
        if (!strncmp(word, flag->name, length) && (!word[length] || word[length] == '=')) {
            *value = word[length] ? word + length + 1 : NULL;
            return flag;
        }
        if (flag->alias && !strncmp(word, flag->alias, 2) && (!word[2] || flag->value)) {
            *value = word[2] ? word + 2 + (word[2] == '=') : NULL;
            return flag;
        }
    }
    return NULL;
}

int args_next(struct args *args)
{
    if (++args->used >= args->argc)
        return ARGS_DONE;
    const char *word = args->argv[args->used];
    if (!strcmp(word, "--help") || !strcmp(word, "-h"))
        return print_help(args);
    if (word[0] != '-' || !strcmp(word, "--")) {
        char **command = args->argv + args->used + (word[0] == '-');
        if (!args->takes_command && *command)
            return bad_usage(args, "unexpected argument", *command);
        args->command = *command ? command : NULL;
        return ARGS_DONE;
    }
    args->flag = find_flag(args->flags, word, &args->value);
    if (!args->flag)
        args->flag = find_flag(args->more_flags, word, &args->value);
    if (!args->flag)
        return bad_usage(args, "unknown option", word);
    if (!args->flag->value && args->value)
        return bad_usage(args, "no value is taken by", args->flag->name);
    if (args->flag->value && !args->value) {
        args->value = args->argv[++args->used];
        if (!args->value || mtp_starts_with(args->value, "--"))
            return bad_usage(args, "a value is missing after", word);
    }
    return args->flag->id;
}

int args_refuse(const struct args *args, const char *format, ...)
{
    char problem[512];
    MTP_FORMAT(problem, sizeof problem, format);
    return complain(EXIT_USAGE, "%s: %s", args->flag->name, problem);
}

int args_time(const struct args *args, uint64_t unit_ns, uint64_t least_ns, uint64_t most_ns, uint64_t *ns)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"ns", 1},
                 {"us", MTP_MICROSECOND},
                 {"\u00b5s", MTP_MICROSECOND},
                 {"ms", MTP_MILLISECOND},
                 {"s", MTP_SECOND},
                 {"sec", MTP_SECOND},
                 {"m", 60 * MTP_SECOND},
                 {"min", 60 * MTP_SECOND},
                 {"h", 3600 * MTP_SECOND}};
    char text[64];
    mtp_copy(text, sizeof text, args->value);
    char *unit;
    double amount = strtod(text, &unit);
    bool understood = unit != text && !*(unit = mtp_trim(unit));
    for (size_t i = 0; i < MTP_COUNT(units) && unit != text; i++) {
        if (!strcasecmp(unit, units[i].name)) {
            unit_ns = units[i].ns;
            understood = true;
        }
    }
    if (!understood)
        return args_refuse(args, "'%s' is not a time, such as 2.5, 100ms or 3s", args->value);
    amount = amount * (double)unit_ns + 0.5;
    if (!(amount >= (double)least_ns && amount <= (double)most_ns + 1))
        return args_refuse(args, "'%s' is not between %s and %s", args->value, mtp_time_label(least_ns).text,
                           mtp_time_label(most_ns).text);
    *ns = (uint64_t)amount;
    return 0;
}

int args_number(const struct args *args, uint64_t least, uint64_t most, uint64_t *number)
{
    char text[64];
    mtp_copy(text, sizeof text, args->value);
    if (mtp_parse_u64(mtp_trim(text), number) && *number >= least && *number <= most)
        return 0;
    return args_refuse(args, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, args->value, least,
                       most);
}
