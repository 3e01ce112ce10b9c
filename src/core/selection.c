#include "core/selection.h"

#include "os/text.h"

#include <string.h>
#include <strings.h>

static const char *const engines[] = {"cpu", "gpu", "npu", "system"};

/* The source's own spelling of its name or of a row's, or NULL. */
static const char *name_in(const struct mtp_source_ops *ops, const char *word)
{
    for (size_t i = 0; i < MTP_COUNT(ops->other_rows) && ops->other_rows[i]; i++)
        if (!strcasecmp(word, ops->other_rows[i]))
            return ops->other_rows[i];
    return strcasecmp(word, ops->name) ? NULL : ops->name;
}

static const char *spelling_of(const char *word)
{
    for (size_t i = 0; i < MTP_COUNT(engines); i++)
        if (!strcasecmp(word, engines[i]))
            return engines[i];
    for (const struct mtp_source_ops *const *ops = mtp_sources; *ops; ops++)
        if (name_in(*ops, word))
            return name_in(*ops, word);
    return NULL;
}

static int unknown_word(const char *word, struct mtp_error *err)
{
    mtp_fail(err, MTP_E_INVALID,
             "unknown source '%.64s'; the engines are cpu, gpu, npu and system, and this build's sources are",
             word);
    for (const struct mtp_source_ops *const *ops = mtp_sources; *ops; ops++)
        mtp_append(err->reason, sizeof err->reason, "%s %s", ops == mtp_sources ? "" : ",", (*ops)->name);
    return MTP_E_INVALID;
}

bool mtp_selection_has(const struct mtp_selection *selection, const char *word)
{
    for (size_t i = 0; word && i < selection->word_count; i++)
        if (!strcmp(selection->words[i], word))
            return true;
    return false;
}

int mtp_selection_parse(const char *sources, struct mtp_selection *selection, struct mtp_error *err)
{
    *selection = (struct mtp_selection){0};
    if (!sources)
        return 0;
    char copy[512];
    if (strlen(sources) >= sizeof copy)
        return mtp_fail(err, MTP_E_INVALID, "the list of sources is longer than %zu bytes", sizeof copy - 1);
    mtp_copy(copy, sizeof copy, sources);
    for (char *list = copy, *word; (word = mtp_next_item(&list, ", "));) {
        if (!strcasecmp(word, "none")) {
            selection->none = true;
            continue;
        }
        const char *spelling = spelling_of(word);
        if (!spelling)
            return unknown_word(word, err);
        if (!mtp_selection_has(selection, spelling))
            selection->words[selection->word_count++] = spelling;
    }
    if (selection->none && selection->word_count)
        return mtp_fail(err, MTP_E_INVALID, "'none' cannot be used with '%s'", selection->words[0]);
    if (selection->word_count == 0 && !selection->none)
        return mtp_fail(err, MTP_E_INVALID, "the list of sources is empty");
    for (const struct mtp_source_ops *const *ops = mtp_sources; *ops; ops++) {
        if (!((*ops)->flags & MTP_SOURCE_RUNS_COMMAND) || !mtp_selection_has(selection, (*ops)->name))
            continue;
        if (selection->word_count > 1)
            return mtp_fail(err, MTP_E_INVALID, "'%s' runs alone: the other sources would measure Valgrind",
                            (*ops)->name);
        selection->runs_command = true;
    }
    return 0;
}

enum mtp_choice mtp_selection_choice(const struct mtp_selection *selection, const struct mtp_source_ops *ops)
{
    for (size_t i = 0; i < selection->word_count; i++)
        if (name_in(ops, selection->words[i]))
            return MTP_BY_NAME;
    if (selection->none || (ops->flags & MTP_SOURCE_WHEN_NAMED))
        return MTP_NOT_CHOSEN;
    if (selection->word_count == 0)
        return MTP_BY_DEFAULT;
    return mtp_selection_has(selection, ops->engine) ? MTP_BY_ENGINE : MTP_NOT_CHOSEN;
}

bool mtp_source_answers_to(const struct mtp_source_ops *ops, const char *word)
{
    return name_in(ops, word) || !strcmp(word, ops->engine);
}

size_t mtp_source_count(void)
{
    size_t count = 0;
    while (mtp_sources[count])
        count++;
    return count;
}

const struct mtp_source_ops *mtp_source_of_event(const char *name)
{
    const struct mtp_source_ops *found = NULL;
    for (const struct mtp_source_ops *const *ops = mtp_sources; *ops; ops++)
        if ((*ops)->knows_event && (*ops)->knows_event(name))
            found = *ops;
    return found;
}

char *mtp_next_event(char **list)
{
    char *start = *list + strspn(*list, ", \t");
    char *end = start;
    for (bool in_terms = false; *end && (in_terms || *end != ','); end++)
        in_terms ^= *end == '/';
    *list = *end ? end + 1 : end;
    *end = '\0';
    return *start ? mtp_trim(start) : NULL;
}
