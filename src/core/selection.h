/* Which sources the words of --source and the names of -e stand for. */
#ifndef MTP_CORE_SELECTION_H
#define MTP_CORE_SELECTION_H

#include "sources/source.h"

#define MTP_MAX_SOURCE_WORDS 256 /* the text of a list has room for no more */

struct mtp_selection {
    const char *words[MTP_MAX_SOURCE_WORDS]; /* the registry's own spellings */
    size_t word_count;                       /* 0: the default set */
    bool runs_command;
    bool none; /* no bytes are to be counted */
};

enum mtp_choice {
    MTP_NOT_CHOSEN,
    MTP_BY_DEFAULT,
    MTP_BY_ENGINE,
    MTP_BY_NAME,
};

/* `sources` may be NULL. */
int mtp_selection_parse(const char *sources, struct mtp_selection *selection, struct mtp_error *err);
bool mtp_selection_has(const struct mtp_selection *selection, const char *word);
enum mtp_choice mtp_selection_choice(const struct mtp_selection *selection, const struct mtp_source_ops *ops);
bool mtp_source_answers_to(const struct mtp_source_ops *ops, const char *word);
size_t mtp_source_count(void);
/* NULL if no source knows it. */
const struct mtp_source_ops *mtp_source_of_event(const char *name);

/* The next event of a list, which is cut up in place; NULL at its end. Commas in pmu/a=1,b=2/ divide nothing.
 */
char *mtp_next_event(char **list);

#endif
