#include "core/selection.h"
#include "os/size.h"
#include "os/text.h"
#include "result/checks.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct word {
    const char *text;
    int meaning;
} direction_words[] = {{"read", MTP_READ},
                       {"write", MTP_WRITE},
                       {"written", MTP_WRITE},
                       {"total", MTP_TOTAL},
                       {0}},
  statistic_words[] = {{"mean", MTP_MEAN},   {"median", MTP_MEDIAN}, {"p95", MTP_P95},
                       {"max", MTP_MAXIMUM}, {"worst", MTP_MAXIMUM}, {0}};

enum {
    MAX_SPEC = 512
};

/* Cuts "REGION<separator>" off the front. A region's name may itself hold the separator. */
static int take_region(char **text, char separator, char region[MTP_MAX_REGION_NAME + 1],
                       struct mtp_error *err)
{
    char *end = strrchr(*text, separator);
    if (!end)
        return 0;
    *end = '\0';
    const char *name = mtp_trim(*text);
    if (!*name || strlen(name) > MTP_MAX_REGION_NAME)
        return mtp_fail(err, MTP_E_INVALID, "the region's name before '%c' must have 1 to %d bytes",
                        separator, MTP_MAX_REGION_NAME);
    mtp_copy(region, MTP_MAX_REGION_NAME + 1, name);
    *text = end + 1;
    return 0;
}

static int copy_spec(char copy[MAX_SPEC], const char *text, struct mtp_error *err)
{
    mtp_copy(copy, MAX_SPEC, text);
    return strlen(text) < MAX_SPEC ? 0
                                   : mtp_fail(err, MTP_E_INVALID, "it is longer than %d bytes", MAX_SPEC - 1);
}

int checks_add_expectation(struct checks *checks, const char *text, struct mtp_error *err)
{
    struct expectation expectation = {0};
    char copy[MAX_SPEC];
    char *size = copy;
    if (copy_spec(copy, text, err) || take_region(&size, '=', expectation.region, err) ||
        mtp_parse_size(size, &expectation.bytes, err))
        return err->code;
    if (expectation.bytes == 0)
        return mtp_fail(err, MTP_E_INVALID, "there is no ratio to 0 bytes");
    struct expectation *grown = mtp_grow(checks->expectations, checks->expectation_count, sizeof *grown);
    if (!grown)
        return mtp_fail_memory(err);
    checks->expectations = grown;
    grown[checks->expectation_count++] = expectation;
    return 0;
}

int checks_add_skip(struct checks *checks, const char *text, struct mtp_error *err)
{
    struct mtp_skip skip = {0};
    char copy[MAX_SPEC];
    char *count = copy;
    if (copy_spec(copy, text, err) || take_region(&count, '=', skip.region, err))
        return err->code;
    if (!mtp_parse_u64(mtp_trim(count), &skip.count))
        return mtp_fail(err, MTP_E_INVALID, "'%s' is not a number of instances, as in 2 or token=2", count);
    struct mtp_skip *grown = mtp_grow(checks->skips, checks->skip_count, sizeof *grown);
    if (!grown)
        return mtp_fail_memory(err);
    checks->skips = grown;
    grown[checks->skip_count++] = skip;
    return 0;
}

/* -1 if it is none of them. The JSON fields' names work too. */
static int meaning_of(const char *text, const struct word *words)
{
    for (; words->text; words++) {
        size_t length = strlen(words->text);
        if (!strncasecmp(text, words->text, length) &&
            (!text[length] || !strcasecmp(text + length, "_bytes")))
            return words->meaning;
    }
    return -1;
}

static int parse_figure(char *text, struct budget *budget, struct mtp_error *err)
{
    const char *word = mtp_trim(strsep(&text, "."));
    int direction = meaning_of(word, direction_words);
    if (direction >= 0) {
        budget->direction = direction;
        if (!text)
            return 0;
        word = mtp_trim(strsep(&text, "."));
    }
    int statistic = meaning_of(word, statistic_words);
    if (statistic < 0 || text)
        return mtp_fail(
            err, MTP_E_INVALID,
            "unknown figure '%s'; use read, write or total, and then for a region mean, median, p95 or max",
            statistic < 0 ? word : text);
    if (!budget->region[0])
        return mtp_fail(err, MTP_E_INVALID,
                        "'%s' is over a region's instances, so name one: 'frame:gpu.%s<=50MB'", word, word);
    budget->statistic = statistic;
    budget->has_statistic = true;
    return 0;
}

static int parse_subject(char *text, struct budget *budget, struct mtp_error *err)
{
    if (take_region(&text, ':', budget->region, err))
        return err->code;
    const char *source = strsep(&text, ".");
    struct mtp_selection selection;
    if (mtp_selection_parse(source, &selection, err))
        return err->code;
    if (selection.word_count != 1)
        return mtp_fail(err, MTP_E_INVALID,
                        "a budget has one source, as figures from different points are never added");
    budget->source = selection.words[0];
    return text ? parse_figure(text, budget, err) : 0;
}

/* Cuts the text at its last comparison, and returns what follows that. */
static char *cut_at_comparison(char *text, struct budget *budget)
{
    static const struct {
        const char *sign;
        bool at_most, strict;
    } comparisons[] = {{"<=", true, false},      {">=", false, false}, {"\u2264", true, false},
                       {"\u2265", false, false}, {"<", true, true},    {">", false, true}};
    for (size_t at = strlen(text); at-- > 0;) {
        for (size_t i = 0; i < MTP_COUNT(comparisons); i++) {
            if (!mtp_starts_with(text + at, comparisons[i].sign))
                continue;
            budget->at_most = comparisons[i].at_most;
            budget->strict = comparisons[i].strict;
            text[at] = '\0';
            return text + at + strlen(comparisons[i].sign);
        }
    }
    return NULL;
}

int checks_add_budget(struct checks *checks, const char *text, struct mtp_error *err)
{
    struct budget budget = {.spec = text, .direction = MTP_TOTAL};
    char copy[MAX_SPEC];
    if (copy_spec(copy, text, err))
        return err->code;
    const char *size = cut_at_comparison(copy, &budget);
    if (!size)
        return mtp_fail(err, MTP_E_INVALID,
                        "'%s' has no <= or >=; quote it for the shell, as in 'token:cpu.read<=420MB'", text);
    if (parse_subject(copy, &budget, err) || mtp_parse_size(size, &budget.limit_bytes, err))
        return err->code;
    struct budget *grown = mtp_grow(checks->budgets, checks->budget_count, sizeof *grown);
    if (!grown)
        return mtp_fail_memory(err);
    checks->budgets = grown;
    grown[checks->budget_count++] = budget;
    return 0;
}

void checks_free(struct checks *checks)
{
    free(checks->expectations);
    free(checks->budgets);
    free(checks->skips);
}
