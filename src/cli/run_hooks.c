#include "cli/run_hooks.h"

#include "os/clock.h"
#include "output/terminal.h"
#include "sources/model/model.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

/* A thread that the kernel keeps asleep holds the tracer up. It then finishes without us. */
#define PATIENCE_NS (20 * MTP_SECOND)

int run_hooks_start(struct run *run)
{
    const struct mtp_request *request = &run->options->config.request;
    if (run->options->hooks.count == 0)
        return 0;
    if (!run_listen(run))
        return complain_of(&run->server_failure);
    char program[PATH_MAX];
    bool attaches = request->id_count != 0;
    struct hook_plan plan = {
        .list = &run->options->hooks,
        .link_address = run_listen(run),
        .program = attaches ? NULL : program,
        .model_folder = mtp_model_folder_path(mtp_session_source(run->measured.session, 0)),
        .ids = attaches ? request->ids : &run->child.pid,
        .id_count = attaches ? request->id_count : 1,
        .only_these_threads = request->target == MTP_TARGET_THREADS,
    };
    if (!attaches)
        mtp_find_program(request->command[0], program, sizeof program);
    struct mtp_error err;
    return hooks_start(&run->hooks, &plan, &err) ? complain_of(&err) : 0;
}

static bool expects_of_tokens(const struct checks *checks)
{
    for (size_t i = 0; i < checks->expectation_count; i++)
        if (!strcmp(checks->expectations[i].region, TOKEN_REGION))
            return true;
    return false;
}

void run_hooks_stop(struct run *run, void (*serve)(struct run *run, uint64_t until_ns))
{
    if (!run->hooks.tracer)
        return;
    hooks_ask_to_stop(&run->hooks);
    uint64_t give_up_ns = mtp_now_ns() + PATIENCE_NS;
    while (poll(&(struct pollfd){run->hooks.lifeline, POLLIN}, 1, 0) <= 0 && mtp_now_ns() < give_up_ns)
        serve(run, mtp_now_ns() + MTP_MILLISECOND);
    const struct hook_findings *findings = hooks_findings(&run->hooks);
    for (size_t i = 0; i < findings->warning_count; i++)
        if (findings->warnings[i].code != MTP_NOTE_WEIGHTS_UNKNOWN ||
            !expects_of_tokens(&run->options->checks))
            measurement_warn(&run->measured, findings->warnings[i].code, "%s", findings->warnings[i].text);
}

/* A region with no instance passes no gate, but one that has others' instances would. */
static void warn_of_missing_parts(struct run *run)
{
    const struct hook_list *list = &run->options->hooks;
    for (size_t i = 0; i < list->count; i++)
        if (hook_is_in(run->hooks.findings->silent, i) &&
            mtp_region_table_has(&run->measured.regions, list->items[i].region))
            measurement_warn(&run->measured, MTP_NOTE_HOOKS_INCOMPLETE,
                             "no call of %s was seen, so the region %s may lack a part",
                             list->items[i].function, list->items[i].region);
}

void run_hooks_conclude(struct run *run, struct checks *checks)
{
    if (!run->hooks.tracer)
        return;
    warn_of_missing_parts(run);
    if (!run->hooks.findings->token_bytes || !mtp_region_table_has(&run->measured.regions, TOKEN_REGION) ||
        expects_of_tokens(checks))
        return;
    char spec[64];
    snprintf(spec, sizeof spec, TOKEN_REGION "=%" PRIu64, run->hooks.findings->token_bytes);
    checks_add_expectation(checks, spec, &(struct mtp_error){0});
}
