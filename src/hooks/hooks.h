/* Regions of programs that nobody rebuilt. A tracer stops their threads at functions, and sends markers for
 * them over the link. It is a process of its own, so that it can take its breakpoints out even if memtraffic
 * is killed. */
#ifndef MTP_HOOKS_HOOKS_H
#define MTP_HOOKS_HOOKS_H

#include "hooks/hook_list.h"
#include "sources/notes.h"

#include <sys/types.h>

struct hook_plan {
    const struct hook_list *list;
    const char *link_address;
    const char *program;      /* the command's file, or NULL when attaching */
    const char *model_folder; /* set if the command runs under the cache model */
    const pid_t *ids;         /* the held command, or what to attach to */
    size_t id_count;
    bool only_these_threads;
};

#define MAX_HOOK_WARNINGS 16

/* The tracer writes this, in memory that it shares with memtraffic. */
struct hook_findings {
    struct mtp_error failure;
    struct hook_warning {
        enum mtp_note_code code;
        char text[384]; /* as much as a result holds */
    } warnings[MAX_HOOK_WARNINGS];
    size_t warning_count;
    uint64_t token_bytes; /* what a token must read of the model's weights, or 0 */
    uint64_t silent;      /* the set of hooks that should have made instances, and made none */
    bool finished;
};

struct hooks {
    pid_t tracer; /* 0 if there is none */
    int lifeline; /* readable once the tracer has sent its last marker */
    bool lingers; /* after that, for as long as any process runs under the model */
    struct hook_findings *findings;
};

/* Returns once the tracer has attached. */
int hooks_start(struct hooks *hooks, const struct hook_plan *plan, struct mtp_error *err);
/* The link must still be served until the lifeline is readable. */
void hooks_ask_to_stop(const struct hooks *hooks);
/* Call this once after that. */
const struct hook_findings *hooks_findings(struct hooks *hooks);
void hooks_close(struct hooks *hooks);

#endif
