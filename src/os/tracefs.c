#include "os/tracefs.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/setting.h"
#include "os/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define INSTANCE_PREFIX "memtraffic-"

enum {
    PATH_SIZE = 200,
    COMPARISONS = 4,
    MAX_READS_A_DRAIN = 4096, /* so that a flood of events cannot hold the caller */
};

struct mtp_trace {
    _Atomic pid_t owner; /* 0 for a free slot */
    const char *name;
    char folder[PATH_SIZE / 2];
    char enable_path[PATH_SIZE], on_path[PATH_SIZE];
    bool own_instance, changed_enable, changed_on;
    int pipe_fd, free_fd;
    bool on_our_clock;
    int64_t clock_offset_ns;
    size_t used;
    char text[8192];
};

/* A fixed table, so that a signal handler can walk it. */
static struct mtp_trace traces[4];

static const char *const roots[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};

static int find_event(const char *const *systems, const char *name, const char **root, const char **system,
                      struct mtp_error *err)
{
    bool denied = false;
    for (size_t i = 0; i < MTP_COUNT(roots); i++) {
        for (const char *const *candidate = systems; *candidate; candidate++) {
            *root = roots[i];
            *system = *candidate;
            if (mtp_exists("%s/events/%s/%s/enable", *root, *system, name))
                return 0;
            denied |= errno == EACCES;
        }
    }
    if (denied) {
        mtp_fail(err, MTP_E_DENIED, "tracefs is closed to this user");
        return mtp_suggest(err, "run as root");
    }
    if (mtp_exists("%s/events", roots[0]) || mtp_exists("%s/events", roots[1]))
        return mtp_fail(err, MTP_E_UNAVAILABLE, "this kernel has no %s tracepoint", name);
    mtp_fail(err, MTP_E_UNAVAILABLE, "tracefs is not mounted");
    return mtp_suggest(err, "as root: mount -t tracefs nodev %s", roots[0]);
}

static struct mtp_trace *take_slot(void)
{
    for (struct mtp_trace *trace = traces; trace < traces + MTP_COUNT(traces); trace++) {
        pid_t nobody = 0;
        if (atomic_compare_exchange_strong(&trace->owner, &nobody, getpid())) {
            trace->changed_enable = trace->changed_on = false;
            trace->pipe_fd = trace->free_fd = -1;
            trace->clock_offset_ns = INT64_MAX;
            trace->used = 0;
            return trace;
        }
    }
    return NULL;
}

/* What SIGKILL left behind. The kernel refuses to remove an instance that is being read. */
static int remove_if_orphaned(const char *name, void *root)
{
    if (!mtp_starts_with(name, INSTANCE_PREFIX))
        return 0;
    pid_t pid = (pid_t)strtol(name + strlen(INSTANCE_PREFIX), NULL, 10);
    if (pid > 0 && kill(pid, 0) && errno == ESRCH) {
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "%s/instances/%s", (const char *)root, name);
        rmdir(path);
    }
    return 0;
}

static int set(const struct mtp_trace *trace, const char *file, const char *value)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", trace->folder, file);
    return mtp_write_text(path, value);
}

static bool make_instance(struct mtp_trace *trace, const char *root)
{
    mtp_list_dir(remove_if_orphaned, (void *)root, "%s/instances", root);
    snprintf(trace->folder, sizeof trace->folder, "%s/instances/" INSTANCE_PREFIX "%d-%d", root,
             (int)getpid(), (int)(trace - traces));
    rmdir(trace->folder); /* of an earlier process with our number */
    if (mkdir(trace->folder, 0700))
        return false;
    trace->own_instance = true;
    /* Each of these is only an improvement. With the last two, even SIGKILL stops the tracing. */
    set(trace, "buffer_size_kb", "256");
    set(trace, "trace_clock", "boot");
    set(trace, "options/disable_on_free", "1");
    trace->free_fd = mtp_open(O_WRONLY, "%s/free_buffer", trace->folder);
    return true;
}

static bool is_on(const char *path)
{
    char text[16];
    return mtp_read_text(text, sizeof text, "%s", path) == 0 && text[0] == '1';
}

/* Reading the system's buffer empties it, which would rob another tracer. */
static bool someone_is_tracing(const struct mtp_trace *trace)
{
    char events[2];
    return is_on(trace->on_path) && (mtp_read_text(events, sizeof events, "%s/set_event", trace->folder) ||
                                     events[0] || is_on(trace->enable_path));
}

static int turn_on(const struct mtp_trace *trace, const char *path, bool *changed)
{
    if (trace->own_instance)
        return mtp_write_text(path, "1");
    int rc = mtp_setting_change(path, "1");
    *changed = rc == 0;
    return rc;
}

static void discard(const struct mtp_trace_event *event, void *user)
{
    (void)event;
    (void)user;
}

static int start(struct mtp_trace *trace, struct mtp_error *err)
{
    if (!trace->own_instance && someone_is_tracing(trace)) {
        mtp_fail(err, MTP_E_BUSY, "another tool is using the kernel's trace buffer");
        return mtp_suggest(err, "stop that tool, or run as root to get a separate buffer");
    }
    char clocks[256];
    mtp_read_text(clocks, sizeof clocks, "%s/trace_clock", trace->folder);
    trace->on_our_clock = strstr(clocks, "[boot]") != NULL;
    /* Android's shell may read the system's buffer but not enable a vendor's event, and a read empties it. */
    int rc = mtp_is_writable(trace->enable_path) ? 0 : -errno;
    if (rc == 0) {
        trace->pipe_fd = mtp_open(O_RDONLY | O_NONBLOCK, "%s/trace_pipe", trace->folder);
        rc = MTP_MIN(trace->pipe_fd, 0);
    }
    if (rc == 0 && mtp_trace_drain(trace, discard, NULL, err))
        return err->code;
    trace->clock_offset_ns = INT64_MAX;
    if (rc == 0)
        rc = turn_on(trace, trace->enable_path, &trace->changed_enable);
    if (rc == 0)
        rc = turn_on(trace, trace->on_path, &trace->changed_on);
    if (rc && mtp_fail_errno(err, rc, "cannot trace %s in %s", trace->name, trace->folder) == MTP_E_DENIED)
        mtp_suggest(err, "run as root");
    return rc ? err->code : 0;
}

int mtp_trace_open(const char *const *systems, const char *name, struct mtp_trace **out,
                   struct mtp_error *err)
{
    const char *root = NULL;
    const char *system = NULL;
    int rc = find_event(systems, name, &root, &system, err);
    if (rc)
        return rc;
    struct mtp_trace *trace = take_slot();
    if (!trace)
        return mtp_fail(err, MTP_E_LIMIT, "too many traces are open in this process");
    trace->name = name;
    if (!make_instance(trace, root))
        mtp_copy(trace->folder, sizeof trace->folder, root);
    snprintf(trace->enable_path, PATH_SIZE, "%s/events/%s/%s/enable", trace->folder, system, name);
    snprintf(trace->on_path, PATH_SIZE, "%s/tracing_on", trace->folder);
    rc = start(trace, err);
    if (rc)
        mtp_trace_close(trace);
    else
        *out = trace;
    return rc;
}

/* Done at every drain, because the kernel's default trace clock stands still in suspend. */
static void compare_clocks(struct mtp_trace *trace)
{
    for (int attempt = 0; attempt < COMPARISONS; attempt++) {
        char stats[512];
        uint64_t before_ns = mtp_now_ns();
        uint64_t theirs_ns;
        if (mtp_read_text(stats, sizeof stats, "%s/per_cpu/cpu0/stats", trace->folder) ||
            !mtp_trace_parse_now(stats, &theirs_ns))
            return;
        int64_t least_ns = (int64_t)(before_ns - theirs_ns);
        int64_t most_ns = (int64_t)(mtp_now_ns() - theirs_ns);
        if (trace->clock_offset_ns < least_ns || trace->clock_offset_ns > most_ns)
            trace->clock_offset_ns = most_ns;
        /* Otherwise we were held up, and events would be placed that much too late. */
        if ((uint64_t)(trace->clock_offset_ns - least_ns) < MTP_MILLISECOND)
            return;
    }
}

/* No event is read before it happens, which bounds the offset where the clocks cannot be compared. */
static uint64_t on_our_clock(struct mtp_trace *trace, uint64_t stamp_ns, uint64_t now_ns)
{
    if (trace->on_our_clock)
        return MTP_MIN(stamp_ns, now_ns);
    trace->clock_offset_ns = MTP_MIN(trace->clock_offset_ns, (int64_t)(now_ns - stamp_ns));
    return MTP_MIN(stamp_ns + (uint64_t)trace->clock_offset_ns, now_ns);
}

static void visit_lines(struct mtp_trace *trace, mtp_trace_visitor *visit, void *user)
{
    uint64_t now_ns = mtp_now_ns();
    char *line = trace->text;
    char *end = trace->text + trace->used;
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
        *stop = '\0';
        struct mtp_trace_event event;
        if (!mtp_trace_parse_line(line, trace->name, &event))
            continue;
        event.time_ns = event.fields ? on_our_clock(trace, event.time_ns, now_ns) : now_ns;
        visit(&event, user);
    }
    /* A line that fills the buffer is none of ours. */
    trace->used = (size_t)(end - line) % sizeof trace->text;
    memmove(trace->text, line, trace->used);
}

int mtp_trace_drain(struct mtp_trace *trace, mtp_trace_visitor *visit, void *user, struct mtp_error *err)
{
    if (!trace->on_our_clock)
        compare_clocks(trace);
    for (int i = 0; i < MAX_READS_A_DRAIN; i++) {
        ssize_t got = mtp_read(trace->pipe_fd, trace->text + trace->used, sizeof trace->text - trace->used);
        if (got == 0 || got == -EAGAIN)
            break;
        if (got < 0)
            return mtp_fail_errno(err, (int)got, "cannot read %s/trace_pipe", trace->folder);
        trace->used += (size_t)got;
        visit_lines(trace, visit, user);
    }
    if (trace->changed_on && !(is_on(trace->on_path) && is_on(trace->enable_path)))
        return mtp_fail(err, MTP_E_BUSY, "another tool turned off the %s tracepoint", trace->name);
    return 0;
}

static void release_files(struct mtp_trace *trace)
{
    mtp_close(&trace->pipe_fd);
    mtp_close(&trace->free_fd);
    /* If a forked child still holds the pipe, the instance stays until the next run, but silent. */
    if (trace->own_instance && trace->owner == getpid() && rmdir(trace->folder))
        mtp_write_text(trace->enable_path, "0");
    trace->own_instance = false;
}

void mtp_trace_close(struct mtp_trace *trace)
{
    if (!trace)
        return;
    if (trace->changed_on)
        mtp_setting_restore(trace->on_path);
    if (trace->changed_enable)
        mtp_setting_restore(trace->enable_path);
    release_files(trace);
    trace->owner = 0;
}

void mtp_trace_abandon_all(void)
{
    for (struct mtp_trace *trace = traces; trace < traces + MTP_COUNT(traces); trace++)
        if (trace->owner == getpid() && trace->own_instance)
            release_files(trace);
}
