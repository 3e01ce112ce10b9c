/* Under the model ptrace would see only Valgrind. Each of its processes has a gdbserver, which waits for us
 * at its start and is reached through the program vgdb. */
#include "hooks/calls.h"
#include "hooks/findings.h"
#include "hooks/gdb_remote.h"
#include "hooks/machine.h"
#include "hooks/modules.h"
#include "hooks/sites.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "sources/model/folder.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_READ = 1024,
    LOOK_EVERY_MS = 10,
    MOST_PROCESSES = 1024,
    GDB_SIGTRAP = 5,
    GDB_SIGNALS = 152,
};
/* For a process that forks just before it ends. */
#define LINGER_NS MTP_SECOND

/* It outlasts its connection, which an exec ends. */
static struct process {
    pid_t pid;
    struct space *space; /* NULL while it is not connected */
    bool is_fork;        /* its first image is its parent's */
} processes[MOST_PROCESSES];
static size_t process_count;
static bool leaving;

/* A read that crosses into an unmapped page fails whole. */
static size_t read_memory(const struct thread *thread, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    for (size_t part = 1; part && done < size; done += part) {
        part = MTP_MIN(size - done, (size_t)(LONGEST_READ - (address + done) % LONGEST_READ));
        part = gdb_from_hex(gdb_ask(thread->space->connection, "m%" PRIx64 ",%zx", address + done, part),
                            (char *)buffer + done, part);
    }
    return done;
}

static bool set_breakpoint(const struct thread *thread, const struct site *site, bool on)
{
    return !strcmp(gdb_ask(thread->space->connection, "%c0,%" PRIx64 ",1", on ? 'Z' : 'z', site->address),
                   "OK");
}

static void command_callgrind(int fd, const char *command)
{
    char hex[64] = "";
    for (; *command; command++)
        mtp_append(hex, sizeof hex, "%02x", *command);
    gdb_ask(fd, "qRcmd,%s", hex);
}

static void write_counts(const struct thread *thread)
{
    command_callgrind(thread->space->connection, "instrumentation on"); /* which --regions-only has put off */
    command_callgrind(thread->space->connection, "dump");
}

static void disconnect(struct process *process)
{
    for (size_t i = tracer.thread_count; i-- > 0;)
        if (tracer.threads[i]->space == process->space)
            thread_remove(tracer.threads[i]);
    space_release(process->space);
    *process = (struct process){process->pid};
}

static struct thread *stopped_thread(const struct process *process, const char *packet)
{
    if (*packet != 'T')
        return NULL;
    const char *field = strstr(packet, "thread:");
    pid_t tid = field ? (pid_t)strtol(field + strlen("thread:"), NULL, 16) : process->pid;
    struct thread *thread = thread_find(tid);
    if (!thread)
        thread = thread_add(tid);
    if (thread && thread->space != process->space)
        thread_move(thread, process->pid, process->space);
    return thread;
}

static bool on_stop(const struct process *process)
{
    int fd = process->space->connection;
    unsigned char number = 0;
    uint64_t registers[GDB_REGISTER_COUNT] = {0};
    const char *packet = gdb_receive(fd);
    struct thread *thread = stopped_thread(process, packet);
    if (!thread)
        return false;
    gdb_from_hex(packet + 1, &number, 1);
    gdb_from_hex(gdb_ask(fd, "g"), registers, sizeof registers);
    struct stop stop = machine_stop_from_gdb(registers);
    struct site *site = number == GDB_SIGTRAP ? site_find(process->space, stop.pc) : NULL;
    char passed_on[8];
    snprintf(passed_on, sizeof passed_on, "C%02x", number);
    if (site && leaving)
        site_lift(thread, site);
    else if (site)
        calls_on_breakpoint(thread, &stop);
    return gdb_send(fd, site ? "c" : passed_on);
}

static bool greet(const struct process *process)
{
    int fd = process->space->connection;
    char signals[4 * GDB_SIGNALS] = "";
    for (int number = 1; number < GDB_SIGNALS; number++)
        if (number != GDB_SIGTRAP)
            mtp_append(signals, sizeof signals, "%x;", number);
    /* The child of a fork reports its stop unasked, and hears nothing until that is acknowledged. */
    const char *answer = mtp_write_all(fd, "+", 1) ? "" : gdb_ask(fd, "QStartNoAckMode");
    if (*answer == 'T')
        answer = gdb_receive(fd);
    if (!*answer || mtp_write_all(fd, "+", 1))
        return false;
    gdb_ask(fd, "QPassSignals:%s", signals);
    struct thread *thread = stopped_thread(process, gdb_ask(fd, "?"));
    if (thread && !leaving)
        modules_scan(thread, process->is_fork);
    if (!thread && mtp_process_is_running(process->pid))
        findings_warn(MTP_NOTE_HOOKS_INCOMPLETE,
                      "Valgrind's gdbserver did not stop process %d, so its calls are missed", process->pid);
    return thread && gdb_send(fd, "c");
}

static void connect_to(struct process *process)
{
    char which[32], prefix[PATH_MAX + 32];
    snprintf(which, sizeof which, "--pid=%d", process->pid);
    snprintf(prefix, sizeof prefix, "--vgdb-prefix=%s/" MTP_MODEL_DEBUG_PIPE, tracer.plan->model_folder);
    char *const command[] = {"vgdb", which, prefix, "--max-invoke-ms=0", NULL};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return;
    int rc = mtp_child_start(&(struct mtp_child_plan){.argv = command, .streams = {ends[1], ends[1], -1}},
                             &(struct mtp_child){0});
    close(ends[1]);
    if (rc || !(process->space = calloc(1, sizeof *process->space))) {
        close(ends[0]);
        return;
    }
    *process->space = (struct space){.users = 1, .connection = ends[0]};
    if (!greet(process))
        disconnect(process);
}

static int take_pipe(const char *name, void *user)
{
    (void)user;
    static const char start[] = MTP_MODEL_DEBUG_PIPE "-from-vgdb-to-";
    pid_t pid = mtp_starts_with(name, start) ? (pid_t)strtol(name + strlen(start), NULL, 10) : 0;
    struct process *process = processes;
    while (process < processes + process_count && process->pid != pid)
        process++;
    bool is_new = process == processes + process_count;
    if (pid <= 0 || (is_new && process_count == MOST_PROCESSES) || !mtp_process_is_running(pid))
        return 0;
    if (is_new)
        processes[process_count++] = (struct process){pid, .is_fork = true};
    if (!process->space)
        connect_to(process);
    return 0;
}

static void serve_once(void)
{
    struct pollfd fds[MOST_PROCESSES];
    size_t count = process_count;
    for (size_t i = 0; i < count; i++)
        fds[i] = (struct pollfd){processes[i].space ? processes[i].space->connection : -1, POLLIN};
    poll(fds, count, LOOK_EVERY_MS);
    for (size_t i = count; i-- > 0;) {
        if (processes[i].space && fds[i].revents && !on_stop(&processes[i]))
            disconnect(&processes[i]);
        if (!processes[i].space && !mtp_process_is_running(processes[i].pid))
            processes[i] = processes[--process_count];
    }
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
}

/* Whatever the command starts waits for us, so we stay for as long as any of it runs. */
static void run(void)
{
    processes[process_count++] = (struct process){tracer.plan->ids[0]};
    for (uint64_t last_seen_ns = 0, next_look_ns = 0; !leaving || mtp_now_ns() < last_seen_ns + LINGER_NS;) {
        if (mtp_now_ns() >= next_look_ns) {
            mtp_list_dir(take_pipe, NULL, "%s", tracer.plan->model_folder);
            next_look_ns = mtp_now_ns() + LOOK_EVERY_MS * MTP_MILLISECOND;
        }
        serve_once();
        sigset_t pending;
        if (!leaving && sigpending(&pending) == 0 && sigismember(&pending, SIGTERM)) {
            leaving = true;
            tracer_finish();
        }
        if (process_count || !leaving)
            last_seen_ns = mtp_now_ns();
        else if (!mtp_exists("%s", tracer.plan->model_folder))
            break;
    }
}

static int attach(struct mtp_error *err)
{
    char path[PATH_MAX];
    if (mtp_find_program("vgdb", path, sizeof path) == 0)
        return 0;
    return mtp_fail(err, MTP_E_UNAVAILABLE,
                    "under the model, functions need Valgrind's vgdb, which is not on PATH");
}

const struct debugger valgrind_debugger = {attach, run, read_memory, set_breakpoint, write_counts};
