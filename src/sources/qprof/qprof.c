/* The qprof-gpu and qprof-npu sources: Qualcomm Profiler, through a helper program, because a static program
 * cannot load its library and a crash in that library must not end the run. */
#include "os/clock.h"
#include "os/text.h"
#include "sources/history.h"
#include "sources/qprof/helper.h"
#include "sources/qprof/plans.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define START_PATIENCE_NS (5 * MTP_SECOND)
#define BATCH_PATIENCE_NS MTP_SECOND /* beyond one streaming period */
#define STOP_PATIENCE_NS MTP_SECOND
#define POLL_NS (50 * MTP_MILLISECOND)

enum {
    MAX_MESSAGES_A_READ = 4096 /* so that a helper which floods cannot hold the caller */
};

struct qprof {
    struct mtp_qprof_engine engine;
    struct mtp_qprof_helper helper;
    struct mtp_qprof_integrator integrator;
    pid_t owner; /* a forked child must leave its parent's helper alone */
    bool greeted, has_second_core;
    char last_words[200];
    struct mtp_error ended; /* why the helper has gone, once it has */
};

static int explain_end(struct qprof *state, struct mtp_error *err)
{
    int status = mtp_qprof_stop_helper(&state->helper, STOP_PATIENCE_NS);
    if (status > 128)
        mtp_fail(err, MTP_E_IO, MTP_QPROF_HELPER " died of signal %d", status - 128);
    else if (status >= 0)
        mtp_fail(err, MTP_E_IO, MTP_QPROF_HELPER " ended with status %d", status);
    else
        mtp_fail(err, MTP_E_IO, MTP_QPROF_HELPER " hung up");
    return MTP_E_IO;
}

/* 0 if the start-up goes on. */
static int take_greeting(struct qprof *state, struct mtp_error *err)
{
    const struct mtp_qprof_message *message = &state->helper.message;
    if (message->kind == MTP_QPROF_ERROR)
        return mtp_fail(err, MTP_E_IO, "%s", message->text);
    if (message->kind == MTP_QPROF_HELLO && message->version != MTP_QPROF_VERSION)
        return mtp_fail(err, MTP_E_IO, MTP_QPROF_HELPER " is of another version of memtraffic");
    state->greeted |= message->kind == MTP_QPROF_HELLO;
    if (message->kind == MTP_QPROF_OFFERS && state->engine.second_core)
        state->has_second_core |= !strcmp(message->text, state->engine.second_core);
    if (message->kind == MTP_QPROF_SAID)
        mtp_copy(state->last_words, sizeof state->last_words, message->text);
    else if (message->kind == MTP_QPROF_GARBLED) /* the dynamic linker's, perhaps in pieces */
        mtp_append(state->last_words, sizeof state->last_words, "%s", message->text);
    return 0;
}

static int wait_for_start(struct qprof *state, struct mtp_error *err)
{
    uint64_t deadline_ns = mtp_now_ns() + START_PATIENCE_NS;
    int rc = 0;
    while (rc == 0) {
        int got = mtp_now_ns() < deadline_ns ? mtp_qprof_receive(&state->helper, deadline_ns) : 0;
        if (got > 0 && state->greeted && state->helper.message.kind == MTP_QPROF_STARTED)
            return 0;
        if (got == 0) {
            mtp_qprof_stop_helper(&state->helper, 0);
            rc = mtp_fail(err, MTP_E_IO, MTP_QPROF_HELPER " did not start within %u s",
                          (unsigned)(START_PATIENCE_NS / MTP_SECOND));
        } else {
            rc = got < 0 ? explain_end(state, err) : take_greeting(state, err);
        }
    }
    if (state->last_words[0])
        mtp_append(err->reason, sizeof err->reason, ": %s", state->last_words);
    return mtp_suggest(err, MTP_QPROF_SETUP);
}

static int launch(struct qprof *state, char *path, struct mtp_error *err)
{
    char arguments[MTP_QPROF_PLANS][200];
    char *argv[MTP_QPROF_PLANS + 2] = {path};
    for (size_t i = 0; i < MTP_QPROF_PLANS; i++) {
        mtp_qprof_plan_argument(&state->engine.plans[i], arguments[i], sizeof arguments[i]);
        argv[i + 1] = arguments[i];
    }
    int rc = mtp_qprof_start_helper(&state->helper, argv, err);
    return rc ? rc : wait_for_start(state, err);
}

static int add_row(struct mtp_source *source, struct mtp_error *err)
{
    struct qprof *state = source->state;
    const struct mtp_qprof_message *started = &state->helper.message;
    const struct mtp_qprof_plan *plan = state->engine.plans;
    while (strcmp(plan->capability, started->text) != 0)
        if (++plan == state->engine.plans + MTP_QPROF_PLANS)
            return mtp_fail(err, MTP_E_IO, MTP_QPROF_HELPER " started %s, unasked", started->text);
    struct mtp_row *row = mtp_source_add_row(source, source->ops->name, state->engine.point, "system");
    int rc = mtp_row_arrives_late(row, err);
    if (rc)
        return rc;
    mtp_row_known_until(row, mtp_now_ns());
    mtp_qprof_integrator_start(&state->integrator, row, plan->metrics, plan->in_megabytes ? 1e6 : 1, started);
    mtp_qprof_describe(plan, started->sampling_ms, row);
    if (state->has_second_core)
        mtp_row_note(row, MTP_NOTE_CORES_MISSING, MTP_ON_ALL,
                     "this chip has several NPU cores, and only the first is counted");
    source->poll_ns = POLL_NS;
    return 0;
}

static int open_engine(struct mtp_source *source, const struct mtp_qprof_engine *engine,
                       struct mtp_error *err)
{
    char path[PATH_MAX];
    int rc = mtp_qprof_find_helper(path, sizeof path, err);
    if (rc)
        return rc;
    struct qprof *state = source->state = calloc(1, sizeof *state);
    if (!state)
        return mtp_fail_memory(err);
    state->engine = *engine;
    state->owner = getpid();
    mtp_source_fact(source, "helper", "%s", path);
    mtp_source_fact(source, "checked_on_hardware",
                    "no: it has run only against a stand-in for Qualcomm's SDK");
    if ((rc = mtp_qprof_add_users_metrics(&state->engine, err)) || (rc = launch(state, path, err)))
        return rc;
    return add_row(source, err);
}

static int open_gpu(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    (void)request;
    return open_engine(source, &mtp_qprof_gpu, err);
}

static int open_npu(struct mtp_source *source, const struct mtp_request *request, struct mtp_error *err)
{
    (void)request;
    return open_engine(source, &mtp_qprof_npu, err);
}

/* False if no message came by the deadline, or none ever will. */
static bool take_message(struct qprof *state, uint64_t deadline_ns)
{
    struct mtp_row *row = state->integrator.row;
    const struct mtp_qprof_message *message = &state->helper.message;
    int got = state->ended.code ? 0 : mtp_qprof_receive(&state->helper, deadline_ns);
    if (got < 0) {
        explain_end(state, &state->ended);
        mtp_qprof_flush(&state->integrator);
        mtp_row_incident(row, MTP_NOTE_HELPER_DIED, MTP_ON_ALL, "%s; later traffic is missing",
                         state->ended.reason);
    } else if (got > 0 && message->kind == MTP_QPROF_BATCH && message->arrival_ns <= mtp_now_ns()) {
        struct mtp_qprof_clocks clocks = mtp_qprof_read_clocks();
        mtp_qprof_integrate(&state->integrator, message, &clocks);
    } else if (got > 0 && message->kind != MTP_QPROF_SAID) {
        mtp_row_incident(row, MTP_NOTE_EVENTS_LOST, MTP_ON_ALL,
                         "a message from " MTP_QPROF_HELPER " was garbled");
    }
    return got > 0;
}

static int qprof_read(struct mtp_source *source, struct mtp_error *err)
{
    struct qprof *state = source->state;
    for (int i = 0; i < MAX_MESSAGES_A_READ && take_message(state, 0); i++) {
    }
    if (state->ended.code)
        *err = state->ended;
    return state->ended.code;
}

static void qprof_settle(struct mtp_source *source, uint64_t stop_ns)
{
    struct qprof *state = source->state;
    const struct mtp_history *history = source->rows->history;
    uint64_t deadline_ns = mtp_now_ns() + state->integrator.streaming_ns + BATCH_PATIENCE_NS;
    while (mtp_history_end(history) < stop_ns && mtp_now_ns() < deadline_ns &&
           take_message(state, deadline_ns)) {
    }
    if (mtp_history_end(history) < stop_ns)
        mtp_qprof_flush(&state->integrator);
}

static void qprof_close(struct mtp_source *source)
{
    struct qprof *state = source->state;
    if (state && state->owner == getpid())
        mtp_qprof_stop_helper(&state->helper, STOP_PATIENCE_NS);
    free(state);
}

const struct mtp_source_ops mtp_qprof_gpu_ops = {
    .name = "qprof-gpu",
    .engine = "gpu",
    .flags = MTP_SOURCE_FALLBACK,
    .open = open_gpu,
    .read = qprof_read,
    .close = qprof_close,
    .settle = qprof_settle,
};

const struct mtp_source_ops mtp_qprof_npu_ops = {
    .name = "qprof-npu",
    .engine = "npu",
    .open = open_npu,
    .read = qprof_read,
    .close = qprof_close,
    .settle = qprof_settle,
};
